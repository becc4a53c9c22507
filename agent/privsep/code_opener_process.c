#include "agent/privsep/code_opener_process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "agent/privsep/passing.h"
#include "collectors/base/linux.h"
#include "collectors/host/in_root.h"
#include "collectors/symbols/reader/file_request.h"

#define TO_READ (O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
#define TO_FIND (O_PATH | O_CLOEXEC)

static int open_path(const char *path, int flags)
{
    int fd = open(path, flags);

    return fd < 0 ? -errno : fd;
}

static int open_of_task(const struct roots *roots, int32_t task, const char *name, int flags)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%d/%s", roots->procfs, task, name);
    return open_path(path, flags);
}

static int open_in(const char *folder, const char *name, int flags)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX ? open_path(path, flags)
                                                                          : -ENAMETOOLONG;
}

/* Gives a handle, which has opened nothing yet. */
static int find(const struct roots *roots, int32_t task, const char *path)
{
    if (!task)
        return open_path(path, TO_FIND);

    int root = open_of_task(roots, task, "root", TO_FIND);

    if (root < 0)
        return root;

    int handle = in_root_find(root, path);

    close(root);
    return handle;
}

/*
 * Takes over the handle. Merely opening a device can do harm, reading some files of the kernel
 * takes their contents away, and the owner of a FUSE mount could keep a reader waiting for ever.
 */
static int open_regular(int handle, struct stat *file)
{
    struct statfs system;
    char again[32];
    int fd = -EPERM;

    if (handle < 0)
        return handle;
    snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
    if (fstatfs(handle, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC &&
        system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC &&
        fstat(handle, file) == 0 && S_ISREG(file->st_mode) && file->st_size > 0)
        fd = open_path(again, TO_READ);
    close(handle);
    return fd;
}

/* Only programs are handed over, and no data that a process maps. */
static int open_program(int handle)
{
    struct stat file;
    char magic[SELFMAG];
    int fd = open_regular(handle, &file);

    if (fd < 0 || (pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0))
        return fd;
    close(fd);
    return -ENOEXEC;
}

/* Anyone can write to /tmp, so that of a live process must be its own user's. */
static int open_perf_map(const struct roots *roots, const struct code_request *request)
{
    char path[PATH_MAX];
    struct stat file, process;

    snprintf(path, sizeof(path), "%.4000s/tmp/perf-%" PRIu64 ".map", request->path, request->start);
    if (!request->task)
        return open_regular(open_path(path, TO_FIND | O_NOFOLLOW), &file);

    int fd = open_regular(find(roots, request->task, path), &file);

    snprintf(path, sizeof(path), "%s/%d", roots->procfs, request->task);
    if (fd < 0 || (stat(path, &process) == 0 && process.st_uid == file.st_uid))
        return fd;
    close(fd);
    return -EPERM;
}

static int open_code(const struct opener_policy *policy, const struct code_request *request)
{
    const struct roots *roots = &policy->roots;
    struct stat file;
    char name[64];

    /* A live process's map is opened only through its root, and a recording has no processes. */
    if (policy->reader_use == READS_FOR_RECORDING
            ? request->task != 0
            : request->file == CODE_SAVED_KERNEL_SYMBOLS ||
                  (request->file == CODE_PERF_MAP && !request->task))
        return -EPROTO;
    switch (request->file) {
    case CODE_MAPS:
        return open_of_task(roots, request->task, "maps", TO_READ);
    case CODE_STATUS:
        return open_of_task(roots, request->task, "status", TO_READ);
    case CODE_STAT:
        return open_of_task(roots, request->task, "stat", TO_READ);
    case CODE_MAPPED:
        /* It leads to the file itself, even in a container or after it has been deleted. */
        snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, request->start,
                 request->end);
        return open_program(open_of_task(roots, request->task, name, TO_FIND));
    case CODE_PROGRAM:
        return open_program(find(roots, request->task, request->path));
    case CODE_PERF_MAP:
        return open_perf_map(roots, request);
    case CODE_KERNEL_SYMBOLS:
        return open_in(roots->procfs, "kallsyms", TO_READ);
    case CODE_MODULES:
        return open_in(roots->procfs, "modules", TO_READ);
    case CODE_KERNEL_NOTES:
        return open_in(roots->sysfs, "kernel/notes", TO_READ);
    case CODE_SAVED_KERNEL_SYMBOLS:
        return open_regular(open_in(request->path, "kallsyms", TO_FIND | O_NOFOLLOW), &file);
    default:
        return -EPROTO;
    }
}

int code_opener_serve(int socket, const struct opener_policy *policy)
{
    for (;;) {
        struct code_request request = {0};
        ssize_t size = TEMP_FAILURE_RETRY(read(socket, &request, sizeof(request) - 1));

        if (size < (ssize_t)offsetof(struct code_request, path))
            return size == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        if (!passing_answer(socket, open_code(policy, &request)))
            return EXIT_FAILURE;
    }
}
