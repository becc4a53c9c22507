#include "agent/collect/live/control_protocol.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/wake.h"
#include "collectors/base/macros.h"

/* Closing the events of hundreds of CPUs takes a while. */
#define ANSWER_LIMIT_NS (60 * NS_PER_SECOND)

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

int control_ask(const char *path, struct control_request request)
{
    int fd = control_connect(path);
    char answer;

    if (fd < 0 ||
        (send(fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
         wake_wait(fd, clock_now().monotonic_ns + ANSWER_LIMIT_NS) && recv(fd, &answer, 1, 0) == 1))
        return fd;
    close(fd);
    return -ETIMEDOUT;
}
