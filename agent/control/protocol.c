#include "agent/control/protocol.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

bool control_address(struct sockaddr_un *address, const char *path)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return snprintf(address->sun_path, sizeof(address->sun_path), "%s", path) <
           (int)sizeof(address->sun_path);
}

int control_connect(const char *path)
{
    struct sockaddr_un address;

    if (!control_address(&address, path))
        return -ENAMETOOLONG;

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return fd;

    int err = -errno;

    close(fd);
    return err;
}
