#include "collectors/symbols/reader/find_program.h"

#include <errno.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>

#include "collectors/symbols/reader/debug_files.h"
#include "collectors/symbols/reader/maps.h"

struct search {
    const struct code_access *access;
    const struct locator *locator;
    const char *path;
    struct elf_file *file;
    int32_t root; /* the task in whose root it was found */
    bool is_mapped, is_unchecked;
    int err;
};

/* Overlay file systems may put the number of a layer in the upper bits. */
static bool is_inode(const struct locator *locator, uint64_t inode)
{
    return (uint32_t)inode == (uint32_t)locator->inode;
}

/* A file that is built anew often gets its old inode back. Some file systems count that. */
static bool is_generation(const struct locator *locator, int fd)
{
    unsigned long generation = 0;

    return fd < 0 || !locator->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
           (uint32_t)generation == (uint32_t)locator->generation;
}

/* A file of that name may be another build, whose symbols would be plausible and wrong. */
static bool take_if_right(struct search *search, int fd)
{
    const struct locator *locator = search->locator;
    bool has_generation = is_generation(locator, fd), has_id = build_id_size(locator->build_id) > 0;
    int err = elf_file_open(search->file, fd);

    if (!err && (has_id ? memcmp(locator->build_id, search->file->build_id, BUILD_ID_SIZE) == 0
                        : has_generation && is_inode(locator, search->file->stamp.inode)))
        return true;
    /* A copy has another inode. */
    search->is_unchecked = !err && !has_id && *search->access->symfs;
    if (search->is_unchecked)
        return true;
    elf_file_close(search->file);
    if (err == -ENOEXEC)
        search->err = err;
    return false;
}

static int open_mapped(const struct search *search, int32_t task, uint64_t start, uint64_t end)
{
    return search->access->open(search->access->context,
                                &(struct code_request){CODE_MAPPED, task, start, .end = end});
}

static bool try_mapping(struct search *search, int32_t task)
{
    search->root = task;
    return search->is_mapped =
               task && take_if_right(search, open_mapped(search, task, search->locator->start,
                                                         search->locator->end));
}

static bool try_root(struct search *search, int32_t task)
{
    search->root = task;
    return take_if_right(search, code_open_path(search->access,
                                                &(struct code_request){CODE_PROGRAM, .task = task},
                                                "%s%s", search->access->symfs, search->path));
}

/* A mapping may have been split since its record, and its file deleted. */
static bool try_any_mapping(struct search *search, int32_t task)
{
    FILE *maps = maps_open(code_open(search->access, CODE_MAPS, task));
    struct maps_line line;
    bool is_found = false;

    for (size_t i = 0; maps && !is_found && i < MAPS_MAX_LINES && maps_next(maps, &line); i++)
        is_found = line.mapping.is.inode == search->locator->inode &&
                   strncmp(line.mapping.text, search->path, strlen(search->path)) == 0;
    if (maps)
        fclose(maps);
    search->root = task;
    return search->is_mapped =
               is_found &&
               elf_file_open(search->file, open_mapped(search, task, line.mapping.is.start,
                                                       line.mapping.is.end)) == 0;
}

/* The process may have ended, so its relatives' roots are tried too, and at last the host's. */
static bool find_live(struct search *search)
{
    const int32_t *tasks = search->locator->tasks;

    if (try_mapping(search, tasks[0]) || try_mapping(search, tasks[1]))
        return true;
    for (size_t i = 0; i < LOCATOR_TASKS; i++)
        if (tasks[i] && try_root(search, tasks[i]))
            return true;
    return try_any_mapping(search, tasks[0]) || try_root(search, 1) || try_root(search, 0);
}

static bool try_cache(struct search *search, const char *name)
{
    const uint8_t *id = search->locator->build_id;
    char id_path[BUILD_ID_PATH_SIZE];

    return *search->access->build_id_cache && build_id_size(id) &&
           take_if_right(
               search, code_open_path(search->access, &(struct code_request){.file = CODE_PROGRAM},
                                      "%s/.build-id/%s/%s", search->access->build_id_cache,
                                      build_id_path(id_path, id, build_id_size(id)), name));
}

/* Every 64-bit process of this kernel has the same one. */
static bool try_own_vdso(struct search *search)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    void *image = size && search->locator->start > UINT32_MAX ? malloc(size) : NULL;

    if (elf_file_open_image(search->file, image ? memcpy(image, header, size) : NULL, size) &&
        (search->access->is_live ||
         memcmp(search->locator->build_id, search->file->build_id, BUILD_ID_SIZE) == 0))
        return true;
    elf_file_close(search->file);
    return false;
}

static bool find_file(struct search *search)
{
    if (search->locator->kind == LOOKUP_VDSO)
        return try_own_vdso(search) || try_cache(search, "vdso");
    return search->access->is_live ? find_live(search)
                                   : try_root(search, 0) || try_cache(search, "elf");
}

int find_program(struct program *program, const struct code_access *access,
                 const struct lookup *lookup, struct reply *header)
{
    struct search search = {access, &lookup->locator, lookup->path, &program->file, .err = -ENOENT};

    if (!find_file(&search))
        return search.err;
    /* An inode can be used again, and its times of change set back. But not while it is mapped. */
    header->changed_wall_ns = (int64_t)program->file.stamp.changed_ns;
    if (search.is_mapped && program->file.modified_ns < header->changed_wall_ns)
        header->changed_wall_ns = program->file.modified_ns;
    header->is_unchecked = search.is_unchecked;
    program->memory_bytes = access->memory_bytes;
    debug_files_open(program, access, search.root, lookup->path);
    return 0;
}
