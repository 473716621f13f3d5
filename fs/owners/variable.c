#include "fs/owners/variable.h"

#include <link.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fs/owners/procfs.h"

/* Any user can run a file of any content under a shell's name, so nothing in it is trusted. */
#define MOST_SECTIONS 64
#define MOST_SECTION_BYTES (256 * 1024)

/* A NUL follows the bytes. The caller frees them. NULL if they cannot be read. */
static void *read_section(int file, const ElfW(Shdr) * section)
{
    size_t size = section->sh_size;
    void *bytes = size <= MOST_SECTION_BYTES ? allocate(size + 1) : NULL;
    if (bytes != NULL && pread(file, bytes, size, (off_t)section->sh_offset) == (ssize_t)size)
        return bytes;
    free(bytes);
    return NULL;
}

static uintptr_t find_symbol(int file, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
                             const char *name)
{
    ElfW(Sym) *symbols = read_section(file, table);
    char *names = read_section(file, strings);
    size_t count = symbols != NULL && names != NULL ? table->sh_size / sizeof *symbols : 0;
    uintptr_t address = 0;
    for (size_t i = 0; i < count && address == 0; i++) {
        if (symbols[i].st_name < strings->sh_size && strcmp(names + symbols[i].st_name, name) == 0)
            address = symbols[i].st_value;
    }
    free(symbols);
    free(names);
    return address;
}

/* Where the kernel has put the executable's entry point, or 0. */
static uintptr_t entry_point_of(pid_t process)
{
    char text[PROCFS_TEXT_BYTES];
    struct slice vector = procfs_text(process, "auxv", text);
    ElfW(auxv_t) item;
    for (size_t at = 0; at + sizeof item <= vector.length; at += sizeof item) {
        memcpy(&item, vector.data + at, sizeof item);
        if (item.a_type == AT_ENTRY)
            return item.a_un.a_val;
    }
    return 0;
}

static uintptr_t find_address(pid_t process, int file, const char *name)
{
    ElfW(Ehdr) header;
    ElfW(Shdr) sections[MOST_SECTIONS] = {0};
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        header.e_shentsize != sizeof *sections ||
        pread(file, sections, sizeof sections, (off_t)header.e_shoff) < 0)
        return 0;
    for (size_t i = 0; i < header.e_shnum && i < MOST_SECTIONS; i++) {
        if (sections[i].sh_type != SHT_DYNSYM || sections[i].sh_link >= MOST_SECTIONS)
            continue;
        uintptr_t address = find_symbol(file, &sections[i], &sections[sections[i].sh_link], name);
        return address != 0 ? address - header.e_entry + entry_point_of(process) : 0;
    }
    return 0;
}

uintptr_t variable_find(pid_t process, const char *name)
{
    int file = procfs_open(process, "exe");
    if (file < 0)
        return 0;
    uintptr_t address = find_address(process, file, name);
    close(file);
    return address;
}

bool variable_read_int(pid_t process, uintptr_t address, int *value)
{
    struct iovec ours = {value, sizeof *value};
    struct iovec theirs = {(void *)address, sizeof *value}; // NOLINT(performance-no-int-to-ptr)
    return address != 0 && process_vm_readv(process, &ours, 1, &theirs, 1, 0) == sizeof *value;
}
