#include "agent/net/listen.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/base/log.h"
#include "collectors/base/array.h"
#include "config/address.h"

static int listen_on(const struct addrinfo *where, int ipv6_only)
{
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -errno;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (where->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &ipv6_only, sizeof(ipv6_only));
    if (bind(fd, where->ai_addr, where->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;

    int err = -errno;

    close(fd);
    return err;
}

/* With port 0, only the socket knows its address. */
static void log_listening(int fd, const char *protocol)
{
    struct sockaddr_storage bound = {0};
    socklen_t size = sizeof(bound);
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "", text[NI_MAXHOST + NI_MAXSERV + 3];

    getsockname(fd, (struct sockaddr *)&bound, &size);
    getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), port, sizeof(port),
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(text, sizeof(text), bound.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    log_at(LOG_INFO, "listening", "protocol", protocol, "address", text);
}

static int keep(struct listeners *listeners, int fd)
{
    int *kept = ARRAY_APPEND(listeners->fds, listeners->count);

    if (!kept) {
        close(fd);
        return -ENOMEM;
    }
    *kept = fd;
    return 0;
}

static bool is_repeat(const struct addrinfo *list, const struct addrinfo *entry)
{
    for (; list != entry; list = list->ai_next)
        if (list->ai_addrlen == entry->ai_addrlen &&
            memcmp(list->ai_addr, entry->ai_addr, entry->ai_addrlen) == 0)
            return true;
    return false;
}

/* A name, or no host at all, may stand for an IPv6 address on a machine that has none. */
static int open_all(struct listeners *listeners, const struct addrinfo *list, bool ipv6_only)
{
    size_t before = listeners->count;
    int err = 0;

    for (const struct addrinfo *entry = list; entry; entry = entry->ai_next) {
        if (is_repeat(list, entry))
            continue;

        int fd = listen_on(entry, ipv6_only);

        err = fd < 0 ? fd : keep(listeners, fd);
        if (err && err != -EAFNOSUPPORT && err != -EADDRNOTAVAIL)
            return err;
    }
    return listeners->count > before ? 0 : err;
}

/* "[::]:PORT" takes IPv4 too, as in other exporters, unless the list has that port again. */
static bool takes_ipv4_too(const struct address *address, const struct string_list *all)
{
    size_t on_this_port = 0;

    for (size_t i = 0; i < all->count; i++)
        on_this_port += strcmp(strrchr(all->items[i], ':') + 1, address->port) == 0;
    return *address->host && on_this_port == 1;
}

static const char *fix_for(int err)
{
    if (err == -EADDRINUSE)
        return "stop what uses that port, or choose another";
    if (err == -EACCES)
        return "choose a port from 1024 up: the agent has no capabilities by the time it listens";
    return "give an address of this machine";
}

bool listeners_open(struct listeners *listeners, const struct string_list *addresses,
                    const char *protocol)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};

    *listeners = (struct listeners){0};
    for (size_t i = 0; i < addresses->count; i++) {
        struct address address;
        struct addrinfo *list;

        address_parse(&address, addresses->items[i]);

        int unresolved =
            getaddrinfo(*address.host ? address.host : NULL, address.port, &hints, &list);
        int err = unresolved ? 0 : open_all(listeners, list, !takes_ipv4_too(&address, addresses));

        if (!unresolved)
            freeaddrinfo(list);
        if (unresolved || err) {
            log_at(LOG_ERROR, "cannot listen", "address", addresses->items[i], "cause",
                   unresolved ? gai_strerror(unresolved) : strerror(-err), "fix", fix_for(err));
            return false;
        }
    }
    for (size_t i = 0; i < listeners->count; i++)
        log_listening(listeners->fds[i], protocol);
    return true;
}

static int socket_option(int fd, int name)
{
    int value = 0;

    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof(value)});
    return value;
}

bool listeners_adopt(struct listeners *listeners, int fd, const char *protocol)
{
    int err = socket_option(fd, SO_ACCEPTCONN) && socket_option(fd, SO_TYPE) == SOCK_STREAM &&
                      fcntl(fd, F_SETFL, O_NONBLOCK) == 0
                  ? keep(listeners, fd)
                  : -ENOTSOCK;

    if (err)
        log_at(LOG_ERROR, "cannot listen on a socket from systemd", "cause", strerror(-err), "fix",
               "use ListenStream and Accept=no");
    else
        log_listening(fd, protocol);
    return !err;
}

void listeners_close(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->fds[i] >= 0)
            close(listeners->fds[i]);
    free(listeners->fds);
    *listeners = (struct listeners){0};
}
