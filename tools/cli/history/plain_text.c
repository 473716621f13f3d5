#include "tools/cli/history/plain_text.h"

#include <openssl/asn1.h>

static bool is_harmless(unsigned long code)
{
    bool control = code < 0x20 || (code >= 0x7f && code <= 0x9f);
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool invalid = (code >= 0xd800 && code <= 0xdfff) || code > 0x10ffff;
    return !control && !reorders && !invalid;
}

void print_plainly(struct slice bytes, const char *allowed)
{
    for (size_t at = 0; at < bytes.length;) {
        const unsigned char *next = (const unsigned char *)bytes.data + at;
        unsigned long code = 0;
        int length = UTF8_getc(next, bytes.length - at < 4 ? (int)(bytes.length - at) : 4, &code);
        if (length > 0 && (is_harmless(code) || (*next != 0 && strchr(allowed, *next) != NULL))) {
            fwrite(next, 1, (size_t)length, stdout);
            at += (size_t)length;
        } else {
            printf("\\x%02x", *next);
            at++;
        }
    }
}
