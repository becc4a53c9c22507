#include "collectors/symbols/reader/kallsyms.h"

#include <lzma.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define MAX_SMALL_FILE_BYTES ((size_t)1024 * 1024)
#define MAX_NOTES_BYTES 4096
#define MAX_MODULE_FUNCTION_BYTES ((uint64_t)256 * 1024)

/* Lines are "NAME SIZE USERS NEEDED_BY STATE ADDRESS", and the users come and go. */
struct file_stamp kallsyms_stamp(const struct code_access *access, const struct locator *locator)
{
    int err;
    char *modules = access->is_live ? code_read_text(code_open(access, CODE_MODULES, 0),
                                                     MAX_SMALL_FILE_BYTES, &err)
                                    : NULL;
    struct file_stamp stamp = {locator->inode, .size = locator->start};

    for (char *rest = modules, *line; (line = strsep(&rest, "\n"));) {
        const char *address = strstr(line, " 0x") ? strstr(line, " 0x") : "";

        stamp.changed_ns = lzma_crc64((const uint8_t *)line, strcspn(line, " "), stamp.changed_ns);
        stamp.changed_ns = lzma_crc64((const uint8_t *)address, strlen(address), stamp.changed_ns);
    }
    free(modules);
    return stamp;
}

/* It follows the name, where the next line would otherwise begin with a digit. */
const char *kallsyms_module(const struct range *function)
{
    const char *after = (const char *)function->value + strlen(function->value) + 1;

    return *after == '[' ? after : NAME_KERNEL;
}

/* Code that is not listed, such as a seccomp filter, may follow anything outside the core. */
static uint64_t end_of(const struct range *function, const struct range *next, struct span core)
{
    const char *module = kallsyms_module(function);
    uint64_t start = function->start;

    if (strcmp(module, NAME_KERNEL) == 0)
        return next && start >= core.start && start < core.end ? next->start : start;
    if (strcmp(module, "[bpf]") == 0 || strncmp(module, "[__builtin__", 12) == 0)
        return start + 1;
    if (next && strcmp(module, kallsyms_module(next)) == 0 &&
        next->start - start < MAX_MODULE_FUNCTION_BYTES)
        return next->start;
    return (start | (PAGE_BYTES - 1)) + 1;
}

static void find_ends(struct range_table *functions, struct span core)
{
    struct range *ranges = functions->ranges;

    for (size_t i = 0, next = 0; i < functions->count; i++) {
        while (next < functions->count && ranges[next].start <= ranges[i].start)
            next++;
        ranges[i].end = end_of(&ranges[i], next < functions->count ? &ranges[next] : NULL, core);
    }
}

/* Lines are "ADDRESS TYPE NAME\t[MODULE]". Every address is 0 for a reader who may not know. */
uint64_t kallsyms_parse(struct range_table *functions, char *text, uint64_t text_start)
{
    struct span core = {0};

    for (char *line, *rest; (line = strsep(&text, "\n")) && text;) {
        uint64_t address = strtoull(line, &rest, 16);

        if (!address || strlen(rest) < 4 || !strchr("tTwW", rest[1]))
            continue;
        rest += 3;

        const char *name = strsep(&rest, "\t");

        if (strcmp(name, "_text") == 0 || (!core.start && strcmp(name, "_stext") == 0))
            core.start = address;
        if (strcmp(name, "_etext") == 0)
            core.end = address;
        if (!text_start || !rest)
            range_table_add(functions, address, address + 1, name);
    }
    /* Or the missing functions would pass for their neighbours. */
    if (functions->is_cut)
        functions->count = 0;
    range_table_sort_names(functions);
    find_ends(functions, core);
    for (size_t i = 0; text_start && i < functions->count; i++) {
        functions->ranges[i].start += text_start - core.start;
        functions->ranges[i].end += text_start - core.start;
    }
    return core.start;
}

static bool is_running_build(const struct code_access *access, const uint8_t id[BUILD_ID_SIZE])
{
    int fd = build_id_size(id) ? code_open(access, CODE_KERNEL_NOTES, 0) : -1;
    char notes[MAX_NOTES_BYTES];
    ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));

    if (fd >= 0)
        close(fd);
    return size <= 0 || memmem(notes, (size_t)size, id, build_id_size(id));
}

/* With a `wanted_start`, only if the kernel's text starts there, or is moved there. */
static char *read_list(struct range_table *functions, int fd, size_t limit, uint64_t wanted_start,
                       bool moves)
{
    int err;
    char *text = code_read_text(fd, limit, &err);
    uint64_t start = text ? kallsyms_parse(functions, text, moves ? wanted_start : 0) : 0;

    if (start && (!wanted_start || moves || start == wanted_start))
        return text;
    range_table_free(functions);
    free(text);
    return NULL;
}

/* The kernel's address is random, so it tells whether a recording is from this boot. */
char *kallsyms_read(struct range_table *functions, const struct code_access *access,
                    const struct locator *locator)
{
    const uint8_t *id = locator->build_id;
    size_t limit = access->memory_bytes / 2;
    char id_path[BUILD_ID_PATH_SIZE], *text = NULL;

    if (!access->is_live && !locator->start)
        return NULL;
    if (is_running_build(access, id))
        text = read_list(functions, code_open(access, CODE_KERNEL_SYMBOLS, 0), limit,
                         locator->start, false);
    if (text || !*access->build_id_cache || !build_id_size(id))
        return text;

    int fd = code_open_path(access, &(struct code_request){.file = CODE_SAVED_KERNEL_SYMBOLS},
                            "%s/.build-id/%s", access->build_id_cache,
                            build_id_path(id_path, id, build_id_size(id)));

    return read_list(functions, fd, limit, locator->start, true);
}
