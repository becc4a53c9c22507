#include "agent/privsep/passing.h"

#include <errno.h>
#include <poll.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

bool passing_send(int socket, const void *bytes, size_t size, int fd)
{
    struct iovec data = {(void *)bytes, size};
    union control control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (fd >= 0) {
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof(fd));
        memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;
}

ssize_t passing_receive(int socket, void *bytes, size_t size, int *fd)
{
    struct iovec data = {bytes, size};
    union control control;
    /* Without the padding, which has room for a second descriptor. */
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(*fd))};
    ssize_t sent = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_TRUNC));

    *fd = -1;
    if (sent > 0 && CMSG_FIRSTHDR(&message))
        memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
    return sent;
}

bool passing_answer(int socket, int fd)
{
    int32_t error = fd < 0 ? -fd : 0;
    bool sent = passing_send(socket, &error, sizeof(error), fd);

    if (fd >= 0)
        close(fd);
    return sent;
}

/* In short steps, so that time in which we were stopped too does not count against it. */
static bool answers_in_time(int socket, int seconds)
{
    while (seconds--)
        if (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 1000) > 0)
            return true;
    return false;
}

int passing_await(int socket, int seconds)
{
    int32_t error;
    int fd;

    if (!answers_in_time(socket, seconds))
        return -ETIMEDOUT;
    if (passing_receive(socket, &error, sizeof(error), &fd) != sizeof(error))
        return -EPIPE;
    if (error)
        return -error;
    /* With our table full, the kernel delivers the message without its descriptor. */
    return fd < 0 ? -EMFILE : fd;
}
