#include "agent/base/unix_socket.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define BACKLOG 16

static int open_for(struct sockaddr_un *address, const char *path, int type)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (snprintf(address->sun_path, sizeof(address->sun_path), "%s", path) >=
        (int)sizeof(address->sun_path))
        return -ENAMETOOLONG;

    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    return fd < 0 ? -errno : fd;
}

static int give_up(int fd)
{
    int err = -errno;

    close(fd);
    return err;
}

int unix_socket_connect(const char *path, int type)
{
    struct sockaddr_un address;
    int fd = open_for(&address, path, type);

    return fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0 ? fd
                                                                                    : give_up(fd);
}

static void clear_the_way(struct sockaddr_un address, int type)
{
    int fd = unix_socket_connect(address.sun_path, type);
    struct stat file;

    if (fd >= 0)
        close(fd);
    else if (fd == -ECONNREFUSED && lstat(address.sun_path, &file) == 0 && S_ISSOCK(file.st_mode))
        unlink(address.sun_path);
    mkdir(dirname(address.sun_path), 0755);
}

int unix_socket_listen(const char *path, int type)
{
    struct sockaddr_un address;
    int fd = open_for(&address, path, type);

    if (fd < 0)
        return fd;
    clear_the_way(address, type);
    if (bind(fd, (struct sockaddr *)&address, sizeof(address)))
        return give_up(fd);
    /* Nobody can connect before it listens. */
    if (chmod(path, 0660) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    fd = give_up(fd);
    unlink(path);
    return fd;
}
