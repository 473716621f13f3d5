#include "cluster/store/past_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ZXID_DIGITS 16

struct file_name past_file_name(struct past_file file)
{
    struct file_name name;
    if (past_file_is_snapshot(file))
        snprintf(name.text, sizeof name.text, FILE_PAST_PREFIX "%016" PRIx64 "-snapshot",
                 file.last);
    else
        snprintf(name.text, sizeof name.text, FILE_PAST_PREFIX "%016" PRIx64 "-%016" PRIx64,
                 file.after, file.last);
    return name;
}

/* 0 if there are no digits. */
static uint64_t take_zxid(struct slice *rest)
{
    char digits[ZXID_DIGITS + 1] = "";
    struct slice part = slice_cut(rest, '-');
    if (part.length == ZXID_DIGITS)
        slice_copy(digits, part);
    return strtoull(digits, NULL, 16);
}

bool past_file_parse(struct slice name, struct past_file *file)
{
    struct slice rest = name;
    slice_cut(&rest, '-');
    uint64_t after = take_zxid(&rest);
    uint64_t last = take_zxid(&rest);
    *file = (struct past_file){.after = after, .last = last > after ? last : after};
    return slice_is(name, past_file_name(*file).text);
}

static int by_age(const void *left, const void *right)
{
    const struct past_file *a = left;
    const struct past_file *b = right;
    if (a->last != b->last)
        return a->last < b->last ? -1 : 1;
    return (a->after > b->after) - (a->after < b->after);
}

void past_files_add(struct past_files *files, struct past_file file)
{
    files->items = reallocate(files->items, (files->count + 1) * sizeof file);
    size_t at = files->count++;
    for (; at > 0 && by_age(&file, &files->items[at - 1]) < 0; at--)
        files->items[at] = files->items[at - 1];
    files->items[at] = file;
}

void past_files_free(struct past_files *files)
{
    free(files->items);
    *files = (struct past_files){0};
}

struct past_files past_files_list(struct disk *disk)
{
    struct buffer names = {0};
    struct past_files files = {0};
    disk->operations->list(disk, &names);
    for (struct slice rest = buffer_slice(&names); rest.length > 0;) {
        struct past_file file;
        if (past_file_parse(slice_cut(&rest, '\0'), &file))
            past_files_add(&files, file);
    }
    buffer_free(&names);
    return files;
}
