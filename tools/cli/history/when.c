#include "tools/cli/history/when.h"

#include <ctype.h>
#include <stdlib.h>
#include <time.h>

#include "cluster/base/clock.h"
#include "tools/cli/command.h"

#define SECOND_MS 1000
#define CLOCK_SKEW_MS 2000 /* a time that another host printed may be a little ahead of ours */
#define TEXT_BYTES 64

static bool parse_zxid(const char *digits, struct moment *moment)
{
    size_t count = strspn(digits, "0123456789abcdefABCDEF");
    bool before = strcmp(digits + count, "^") == 0;
    uint64_t zxid = strtoull(digits, NULL, 16);
    *moment = (struct moment){MOMENT_ZXID, zxid - before};
    return count > 0 && count <= 16 && (before ? zxid > 0 : digits[count] == '\0');
}

static bool parse_age(const char *text, int64_t *age_ms)
{
    static const char units[] = "smhdw";
    static const int64_t seconds[] = {1, 60, 3600, 86400, 604800};
    *age_ms = 0;
    do {
        size_t count = strspn(text, "0123456789");
        const char *unit = text[count] != '\0' ? strchr(units, text[count]) : NULL;
        uint64_t number;
        if (unit == NULL || !slice_to_number(slice_of(text, count), INT32_MAX / 4, &number))
            return false;
        *age_ms += (int64_t)number * seconds[unit - units] * SECOND_MS;
        text += count + 1;
    } while (*text != '\0');
    return true;
}

/* Takes off the front of `text` what fits the format, if it does. */
static bool take(const char **text, const char *format, struct tm *parts)
{
    struct tm tried = *parts;
    const char *rest = strptime(*text, format, &tried);
    if (rest != NULL) {
        *parts = tried;
        *text = rest;
    }
    return rest != NULL;
}

static int64_t take_fraction(const char **text)
{
    int64_t ms = 0;
    if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
        return 0;
    for (int64_t worth = 100; isdigit((unsigned char)*++*text); worth /= 10)
        ms += (**text - '0') * worth;
    return ms;
}

static bool parse_time(const char *text, int64_t now, int64_t *time_ms)
{
    struct tm parts;
    localtime_r(&(time_t){now / SECOND_MS}, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    bool dated = strspn(text, "0123456789") == 4 && take(&text, "%Y-%m-%d", &parts);
    bool timed = (dated && take(&text, "T%H:%M", &parts)) || take(&text, " %H:%M", &parts);
    int64_t ms = timed && take(&text, ":%S", &parts) ? take_fraction(&text) : 0;
    bool zoned = timed && take(&text, " %z", &parts);
    if (!(dated || timed) || *text != '\0')
        return false;
    struct tm asked = parts;
    parts.tm_isdst = -1;
    *time_ms = (zoned ? timegm(&parts) - asked.tm_gmtoff : mktime(&parts)) * SECOND_MS + ms;
    return parts.tm_mon == asked.tm_mon; /* not so for the 30th of February */
}

bool when_parse(const char *text, int64_t now, struct moment *moment, struct failure *failure)
{
    struct slice trimmed = slice_trim(slice_text(text));
    char word[TEXT_BYTES] = "";
    if (trimmed.length < sizeof word)
        slice_copy(word, trimmed);
    if (strncasecmp(word, "0x", 2) == 0)
        return parse_zxid(word + 2, moment) || failure_set(failure, "'%s' is not a zxid", text);
    int64_t time;
    if (parse_age(word, &time))
        time = now - time;
    else if (!parse_time(word, now, &time))
        return failure_set(failure,
                           "'%s' is not a zxid such as 0x100000005, an age such as 10m, or a time "
                           "such as 2031-05-17T14:05",
                           text);
    *moment = (struct moment){MOMENT_TIME, time > 0 ? (uint64_t)time : 0};
    return time <= now + CLOCK_SKEW_MS || failure_set(failure, "'%s' is in the future", text);
}

struct moment option_when(const struct arguments *arguments, const char *name)
{
    const char *text = option_text(arguments, name);
    struct moment moment = {0};
    struct failure failure;
    if (text != NULL && !when_parse(text, clock_wall_ms(), &moment, &failure))
        fail_usage(arguments, "--%s: %s", name, failure.message);
    return moment;
}
