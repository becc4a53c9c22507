#include "agent/collect/live/leases.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "agent/base/unix_socket.h"
#include "agent/collect/live/control_protocol.h"

static int watch(const struct leases *leases, int fd)
{
    return epoll_ctl(leases->fd, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN | EPOLLET});
}

int leases_open(struct leases *leases, const char *path)
{
    *leases = (struct leases){.listener = -1, .fd = -1};
    if (!path)
        return 0;
    leases->listener = unix_socket_listen(path, SOCK_SEQPACKET);
    if (leases->listener < 0)
        return leases->listener;
    leases->path = path;
    leases->fd = epoll_create1(EPOLL_CLOEXEC);
    if (leases->fd >= 0 && watch(leases, leases->listener) == 0)
        return 0;

    int err = -errno;

    leases_close(leases);
    return err;
}

void leases_close(struct leases *leases)
{
    while (leases->client_count)
        close(leases->clients[--leases->client_count].fd);
    if (leases->path)
        unlink(leases->path);
    if (leases->listener >= 0)
        close(leases->listener);
    if (leases->fd >= 0)
        close(leases->fd);
    *leases = (struct leases){.listener = -1, .fd = -1};
}

static void accept_clients(struct leases *leases)
{
    for (int i = 0; i < 2 * MAX_CONTROL_CLIENTS; i++) {
        int fd = accept4(leases->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

        if (fd < 0)
            return;
        if (leases->client_count < MAX_CONTROL_CLIENTS && watch(leases, fd) == 0)
            leases->clients[leases->client_count++] = (struct control_client){.fd = fd};
        else
            close(fd);
    }
}

static void resume(struct leases *leases)
{
    leases->paused_until_ns = 0;
    leases->was_resumed = true;
    for (size_t i = 0; i < leases->client_count; i++)
        leases->clients[i].holds = false;
}

/* False if the client has gone, or has sent nonsense. */
static bool take_request(struct leases *leases, struct control_client *client, int64_t now_ns)
{
    struct control_request request;
    ssize_t size = recv(client->fd, &request, sizeof(request), MSG_TRUNC);

    if (size != sizeof(request) || request.duration_ns > CONTROL_LONGEST_PAUSE_NS)
        return size < 0 && errno == EAGAIN;
    if (request.verb == CONTROL_RESUME)
        resume(leases);
    else if (request.verb == CONTROL_HOLD)
        client->holds = true;
    else if (request.verb != CONTROL_PAUSE)
        return false;
    else if (now_ns + (int64_t)request.duration_ns > leases->paused_until_ns)
        leases->paused_until_ns = now_ns + (int64_t)request.duration_ns;
    client->awaits_answer = true;
    return true;
}

bool leases_refresh(struct leases *leases, int64_t now_ns)
{
    struct epoll_event events[MAX_CONTROL_CLIENTS + 1];
    bool is_held = false;

    if (leases->fd < 0)
        return false;
    epoll_wait(leases->fd, events, MAX_CONTROL_CLIENTS + 1, 0);
    accept_clients(leases);
    for (size_t i = leases->client_count; i-- > 0;) {
        if (!take_request(leases, &leases->clients[i], now_ns)) {
            close(leases->clients[i].fd);
            leases->clients[i] = leases->clients[--leases->client_count];
        }
    }
    for (size_t i = 0; i < leases->client_count; i++)
        is_held |= leases->clients[i].holds;
    return is_held || now_ns < leases->paused_until_ns;
}

void leases_answer(struct leases *leases)
{
    for (size_t i = 0; i < leases->client_count; i++) {
        if (leases->clients[i].awaits_answer)
            send(leases->clients[i].fd, "", 1, MSG_NOSIGNAL);
        leases->clients[i].awaits_answer = false;
    }
}
