#include "collectors/symbols/reader_socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "collectors/base/macros.h"

uint64_t monotonic_now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec * NS_PER_SECOND + now.tv_nsec);
}

int reader_socket_send(struct reader_socket *reader, const struct lookup *lookup)
{
    const struct reader_supply *supply = &reader->supply;

    if (!reader->is_open) {
        reader->socket = supply->start ? supply->start(supply->context) : -ENOSYS;
        if (reader->socket < 0)
            return -ECONNREFUSED;
        reader->is_open = true;
        reader->has_answered = false;
        reader->cpu_ns = 0;
        reader->opened_ns = monotonic_now_ns();
    }
    reader->sent_ns = monotonic_now_ns();
    return send(reader->socket, lookup, sizeof(*lookup), MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -EPIPE
                                                                                          : 0;
}

int reader_socket_receive(struct reader_socket *reader, uint64_t deadline_ns, struct reply *header)
{
    uint64_t now_ns = monotonic_now_ns();
    int wait_ms = deadline_ns > now_ns ? (int)((deadline_ns - now_ns) / NS_PER_MS) + 1 : 0;

    if (poll(&(struct pollfd){.fd = reader->socket, .events = POLLIN}, 1, wait_ms) <= 0)
        return -EAGAIN;

    ssize_t size = recv(reader->socket, reader->reply, sizeof(reader->reply), MSG_DONTWAIT);

    if (size < (ssize_t)sizeof(*header))
        return -EPIPE;
    reader->size = (size_t)size;
    memcpy(header, reader->reply, sizeof(*header));
    return 0;
}

void reader_socket_close(struct reader_socket *reader, bool has_failed)
{
    if (!reader->is_open)
        return;
    close(reader->socket);
    reader->is_open = false;
    reader->supply.stop(reader->supply.context, has_failed);
}
