#include "agent/privsep/code_opener_process.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/privsep/opener.h"
#include "agent/privsep/passing.h"
#include "agent/privsep/seccomp.h"
#include "collectors/symbols/symbolizer.h"

/* One that hangs in the kernel may not die, and those must not pile up. */
#define MAX_CODE_OPENERS 8

static int open_to_read(const char *path)
{
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

/*
 * Only programs are handed over, and no data that a process maps. Merely opening a device can do
 * harm, and the owner of a FUSE mount could keep a reader waiting for ever.
 */
static int open_program(const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC), fd = -EPERM;
    char magic[SELFMAG], again[32];
    struct statfs system;
    struct stat file;

    if (handle < 0)
        return -errno;
    snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
    if (fstatfs(handle, &system) == 0 && system.f_type != FUSE_SUPER_MAGIC &&
        fstat(handle, &file) == 0 && S_ISREG(file.st_mode))
        fd = open_to_read(again);
    close(handle);
    if (fd < 0 || (pread(fd, magic, SELFMAG, 0) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0))
        return fd;
    close(fd);
    return -ENOEXEC;
}

static int open_code(const char *procfs, const struct code_request *request)
{
    char path[PATH_MAX];

    switch (request->file) {
    case CODE_MAPS:
        snprintf(path, sizeof(path), "%s/%d/maps", procfs, request->pid);
        return open_to_read(path);
    case CODE_MAPPED:
        /* It leads to the file itself, even in a container or after it has been deleted. */
        snprintf(path, sizeof(path), "%s/%d/map_files/%" PRIx64 "-%" PRIx64, procfs, request->pid,
                 request->start, request->end);
        return open_program(path);
    case CODE_KERNEL_SYMBOLS:
        snprintf(path, sizeof(path), "%s/kallsyms", procfs);
        return open_to_read(path);
    default:
        return -EPROTO;
    }
}

static int serve_code(int socket, const struct opener_policy *policy)
{
    for (;;) {
        struct code_request request;
        ssize_t size = TEMP_FAILURE_RETRY(read(socket, &request, sizeof(request)));

        if (size != sizeof(request))
            return size == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        if (!passing_answer(socket, open_code(policy->roots.procfs, &request)))
            return EXIT_FAILURE;
    }
}

int opener_supply_code_openers(int socket, const struct opener_policy *policy)
{
    const struct opener_role role = {"ibs_code_opener", NULL, seccomp_confine_code_opener,
                                     serve_code};
    struct opener child = {0};
    unsigned alive = 0;
    char request;

    while (TEMP_FAILURE_RETRY(read(socket, &request, 1)) == 1) {
        if (child.pid > 0)
            kill(child.pid, SIGKILL);
        child.pid = 0;
        while (waitpid(-1, NULL, WNOHANG) > 0)
            alive--;

        int err = alive < MAX_CODE_OPENERS ? opener_fork(&child, &role, policy) : -EAGAIN;

        alive += !err;
        if (!passing_answer(socket, err ? err : child.socket))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
