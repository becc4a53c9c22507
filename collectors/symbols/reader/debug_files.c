#include "collectors/symbols/reader/debug_files.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <stdio.h>
#include <string.h>

#define DEBUG_FOLDER "/usr/lib/debug"

struct search {
    const struct code_access *access;
    int32_t root;
    struct elf_file *found;
    uint8_t build_id[BUILD_ID_SIZE];
    size_t build_id_size;
    GElf_Word checksum; /* of the whole file; it counts only without a build id */
};

static bool is_right(const struct search *search)
{
    const struct elf_file *file = search->found;
    size_t size;

    if (search->build_id_size)
        return memcmp(search->build_id, file->build_id, BUILD_ID_SIZE) == 0;

    const char *bytes = elf_rawfile(file->elf, &size);

    return bytes && lzma_crc32((const uint8_t *)bytes, size, 0) == search->checksum;
}

/* The path is the four texts together. */
static bool try_path(struct search *search, const char *root, const char *folder, const char *infix,
                     const char *name)
{
    int fd =
        code_open_path(search->access, &(struct code_request){CODE_PROGRAM, .task = search->root},
                       "%s%s%s%s", root, folder, infix, name);

    if (elf_file_open(search->found, fd) == 0 && is_right(search) &&
        (elf_file_section(search->found, ".symtab", NULL) ||
         elf_file_section(search->found, ".debug_str", NULL)))
        return true;
    elf_file_close(search->found);
    return false;
}

static bool try_build_id(struct search *search)
{
    const char *cache = search->access->build_id_cache;
    char id[BUILD_ID_PATH_SIZE];

    build_id_path(id, search->build_id, search->build_id_size);
    return *id &&
           (try_path(search, search->access->symfs, DEBUG_FOLDER "/.build-id/", id, ".debug") ||
            (*cache && (try_path(search, cache, "/.build-id/", id, "/debug") ||
                        try_path(search, cache, "/.build-id/", id, "/elf"))));
}

static bool try_link(struct search *search, const char *folder, const char *name)
{
    const char *symfs = search->access->symfs;
    char under_debug[PATH_MAX];

    snprintf(under_debug, sizeof(under_debug), DEBUG_FOLDER "%s", folder);
    return name && !strchr(name, '/') &&
           (try_path(search, symfs, folder, "/", name) ||
            try_path(search, symfs, folder, "/.debug/", name) ||
            try_path(search, symfs, under_debug, "/", name));
}

static bool try_host(struct search *search)
{
    bool is_other = search->root != 0;

    search->root = 0;
    return is_other && try_build_id(search);
}

static void open_debug(struct program *program, struct search search, const char *folder)
{
    const struct elf_file *file = &program->file;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &search.checksum);

    search.found = &program->debug;
    search.build_id_size = file->build_id_size;
    memcpy(search.build_id, file->build_id, BUILD_ID_SIZE);
    if (!try_link(&search, folder, link) && !try_build_id(&search))
        try_host(&search);
}

/* The section is a path, a NUL and a build id. */
static void open_shared(struct program *program, struct search search, const char *folder)
{
    const struct elf_file *file = program_dwarf_file(program);
    Elf_Data *link =
        file ? elf_section_data(elf_file_section(file, ".gnu_debugaltlink", NULL)) : NULL;
    const char *path = link ? link->d_buf : "";
    size_t length = link ? strnlen(path, link->d_size) + 1 : 0;

    if (!link || length >= link->d_size)
        return;
    search.found = &program->shared;
    search.build_id_size =
        link->d_size - length < BUILD_ID_SIZE ? link->d_size - length : BUILD_ID_SIZE;
    memcpy(search.build_id, path + length, search.build_id_size);
    if (!try_path(&search, search.access->symfs, *path == '/' ? "" : folder, "/", path) &&
        !try_build_id(&search))
        try_host(&search);
}

void debug_files_open(struct program *program, const struct code_access *access, int32_t root,
                      const char *path)
{
    const struct search search = {access, .root = root};
    const char *name = strrchr(path, '/');
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%.*s", name ? (int)(name - path) : 0, path);
    if (!program_dwarf_file(program) || !elf_file_section(&program->file, ".symtab", NULL))
        open_debug(program, search, folder);
    open_shared(program, search, folder);
}
