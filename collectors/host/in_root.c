/* openat2() would do this, but systemd's RestrictSUIDSGID= refuses that call. */
#include "collectors/host/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define MAX_DEPTH 64
#define MAX_LINKS 40

/* ".." only ever returns to a folder that we came through, whatever is renamed meanwhile. */
struct walk {
    int folders[MAX_DEPTH + 1]; /* the first is the root, which is not ours */
    int depth, links;
    char path[PATH_MAX], *rest;
};

static void go_up_to(struct walk *walk, int depth)
{
    while (walk->depth > depth && walk->depth > 0)
        close(walk->folders[walk->depth--]);
}

static int follow(struct walk *walk, char target[PATH_MAX], size_t length)
{
    size_t room = PATH_MAX - length;

    if (++walk->links > MAX_LINKS)
        return -ELOOP;
    if ((size_t)snprintf(target + length, room, "/%s", walk->rest ? walk->rest : "") >= room)
        return -ENAMETOOLONG;
    if (*target == '/')
        go_up_to(walk, 0);
    walk->rest = memcpy(walk->path, target, strlen(target) + 1);
    return 0;
}

static int enter(struct walk *walk, const char *name)
{
    char target[PATH_MAX];

    if (walk->depth == MAX_DEPTH)
        return -ENAMETOOLONG;

    int fd = openat(walk->folders[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return -errno;

    ssize_t length = readlinkat(fd, "", target, sizeof(target) - 1);

    if (length <= 0) {
        walk->folders[++walk->depth] = fd;
        return 0;
    }
    close(fd);
    return follow(walk, target, (size_t)length);
}

int in_root_find(int root, const char *path)
{
    struct walk walk = {.folders = {root}};
    int err = snprintf(walk.path, sizeof(walk.path), "%s", path) < PATH_MAX ? 0 : -ENAMETOOLONG;

    walk.rest = walk.path;
    for (const char *name; !err && (name = strsep(&walk.rest, "/"));) {
        if (strcmp(name, "..") == 0)
            go_up_to(&walk, walk.depth - 1);
        else if (*name && strcmp(name, ".") != 0)
            err = enter(&walk, name);
    }

    int found = err ? err : walk.depth ? walk.folders[walk.depth--] : -EISDIR;

    go_up_to(&walk, 0);
    return found;
}
