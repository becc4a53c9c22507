#include "agent/collect/live/control_protocol.h"

#include <errno.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "agent/base/unix_socket.h"
#include "agent/base/wake.h"
#include "collectors/base/macros.h"

/* Closing the events of hundreds of CPUs takes a while. */
#define ANSWER_LIMIT_NS (60 * NS_PER_SECOND)

int control_ask(const char *path, struct control_request request)
{
    int fd = unix_socket_connect(path, SOCK_SEQPACKET);
    char answer;

    if (fd < 0 ||
        (send(fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request) &&
         wake_wait(fd, clock_now().monotonic_ns + ANSWER_LIMIT_NS) && recv(fd, &answer, 1, 0) == 1))
        return fd;
    close(fd);
    return -ETIMEDOUT;
}
