#include "agent/net/link.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#define CONNECT_MS 5000
/* Data that the peer has not acknowledged for this long means that it is gone. */
#define UNACKNOWLEDGED_MS 30000
/* What a peer that never reads can hold of the kernel's memory. */
#define SEND_BUFFER_BYTES (64 * 1024)

bool link_fail(struct link *link, const char *format, ...)
{
    va_list arguments;

    if (link->failure[0])
        return false;
    va_start(arguments, format);
    vsnprintf(link->failure, sizeof(link->failure), format, arguments);
    va_end(arguments);
    return false;
}

static bool start(struct link *link, bool has_tls, unsigned role)
{
    static const gnutls_datum_t http2 = {(unsigned char *)"h2", 2};

    setsockopt(link->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(link->fd, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    if (!has_tls)
        return true;
    if (gnutls_init(&link->tls, role | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) ||
        gnutls_alpn_set_protocols(link->tls, &http2, 1, 0))
        return link_fail(link, "out of memory");
    gnutls_transport_set_int(link->tls, link->fd);
    link->is_handshaking = true;
    return true;
}

bool link_accept(struct link *link, int fd, bool has_tls)
{
    *link = (struct link){.fd = fd};
    return start(link, has_tls, GNUTLS_SERVER);
}

/* Returns a socket, or a negative errno. */
static int connect_to(const struct addrinfo *where, int stop_fd)
{
    int fd = socket(where->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct pollfd waits[] = {{.fd = fd, .events = POLLOUT}, {.fd = stop_fd, .events = POLLIN}};
    int error = ETIMEDOUT;

    if (fd < 0)
        return -errno;
    setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){UNACKNOWLEDGED_MS}, sizeof(int));
    if (connect(fd, where->ai_addr, where->ai_addrlen) && errno != EINPROGRESS)
        error = errno;
    else if (poll(waits, 2, CONNECT_MS) > 0 && waits[0].revents)
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof(error)});
    if (error)
        close(fd);
    return error ? -error : fd;
}

static bool load_credentials(struct link *link, const struct client_tls *tls)
{
    if (gnutls_certificate_allocate_credentials(&link->own_credentials))
        return link_fail(link, "out of memory");

    int count = tls->ca_file ? gnutls_certificate_set_x509_trust_file(
                                   link->own_credentials, tls->ca_file, GNUTLS_X509_FMT_PEM)
                             : gnutls_certificate_set_x509_system_trust(link->own_credentials);
    int err = tls->cert_file
                  ? gnutls_certificate_set_x509_key_file(link->own_credentials, tls->cert_file,
                                                         tls->key_file, GNUTLS_X509_FMT_PEM)
                  : 0;

    link->is_refused = count <= 0 || err < 0;
    if (count <= 0)
        return link_fail(link, "%s: %s",
                         tls->ca_file ? tls->ca_file : "the system's CA certificates",
                         count ? gnutls_strerror(count) : "it holds no PEM certificate");
    return err >= 0 ||
           link_fail(link, "%s and %s: %s", tls->cert_file, tls->key_file, gnutls_strerror(err));
}

bool link_check_tls(const struct client_tls *tls, struct buffer *problem)
{
    struct link link = {.fd = -1};
    bool loaded = !(tls->ca_file || tls->cert_file) || load_credentials(&link, tls);

    buffer_add_text(problem, link.failure);
    link_close(&link);
    return loaded;
}

static bool secure(struct link *link, const char *host)
{
    struct in6_addr unused;
    bool is_name = !inet_pton(AF_INET, host, &unused) && !inet_pton(AF_INET6, host, &unused);

    gnutls_session_set_verify_cert(link->tls, host, 0);
    if (gnutls_priority_set_direct(link->tls, TLS_PRIORITIES(TLS_1_3_ON TLS_1_2_ON), NULL) ||
        gnutls_credentials_set(link->tls, GNUTLS_CRD_CERTIFICATE, link->own_credentials) ||
        (is_name && gnutls_server_name_set(link->tls, GNUTLS_NAME_DNS, host, strlen(host))))
        return link_fail(link, "cannot set TLS up");
    return true;
}

bool link_dial(struct link *link, const struct url *url, const struct client_tls *tls, int stop_fd)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *list;

    *link = (struct link){.fd = -EHOSTUNREACH};

    int unresolved = getaddrinfo(url->address.host, url->address.port, &hints, &list);

    if (unresolved)
        return link_fail(link, "%s", gai_strerror(unresolved));
    for (const struct addrinfo *entry = list; entry && link->fd < 0; entry = entry->ai_next)
        link->fd = connect_to(entry, stop_fd);
    freeaddrinfo(list);
    if (link->fd < 0)
        return link_fail(link, "%s", strerror(-link->fd));
    return start(link, url->has_tls, GNUTLS_CLIENT) &&
           (!url->has_tls || (load_credentials(link, tls) && secure(link, url->address.host)));
}

static void fail_tls(struct link *link, int err)
{
    gnutls_datum_t why = {0};

    link->is_refused =
        err == GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR || err == GNUTLS_E_FATAL_ALERT_RECEIVED;
    if (err == GNUTLS_E_FATAL_ALERT_RECEIVED)
        link_fail(link, "TLS was refused: %s", gnutls_alert_get_name(gnutls_alert_get(link->tls)));
    else if (err == GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR &&
             gnutls_certificate_verification_status_print(
                 gnutls_session_get_verify_cert_status(link->tls), GNUTLS_CRT_X509, &why, 0) == 0)
        link_fail(link, "TLS: %s", why.data);
    else
        link_fail(link, "TLS: %s", gnutls_strerror(err));
    gnutls_free(why.data);
}

bool link_shake_hands(struct link *link)
{
    int err = link->is_handshaking ? gnutls_handshake(link->tls) : 0;

    link->is_handshaking = err != 0;
    if (!gnutls_error_is_fatal(err))
        return true;
    fail_tls(link, err);
    gnutls_alert_send_appropriate(link->tls, err);
    return false;
}

static ssize_t outcome(struct link *link, ssize_t result)
{
    if (result > 0)
        return result;
    if (result < 0 &&
        (link->tls ? !gnutls_error_is_fatal((int)result) : errno == EAGAIN || errno == EINTR))
        return 0;
    if (result < 0 && link->tls)
        fail_tls(link, (int)result);
    else
        link_fail(link, "%s", result ? strerror(errno) : "the connection was closed");
    return -1;
}

ssize_t link_read(struct link *link, void *bytes, size_t size)
{
    return outcome(link, link->tls ? gnutls_record_recv(link->tls, bytes, size)
                                   : recv(link->fd, bytes, size, 0));
}

ssize_t link_write(struct link *link, const void *bytes, size_t size)
{
    return outcome(link, link->tls ? gnutls_record_send(link->tls, bytes, size)
                                   : send(link->fd, bytes, size, MSG_NOSIGNAL));
}

void link_end_writing(struct link *link)
{
    if (link->fd < 0 || link->has_ended_writing || link->is_handshaking || link->failure[0])
        return;
    if (link->tls)
        gnutls_bye(link->tls, GNUTLS_SHUT_WR);
    shutdown(link->fd, SHUT_WR);
    link->has_ended_writing = true;
}

void link_close(struct link *link)
{
    link_end_writing(link);
    if (link->tls)
        gnutls_deinit(link->tls);
    if (link->own_credentials)
        gnutls_certificate_free_credentials(link->own_credentials);
    if (link->fd >= 0)
        close(link->fd);
    link->fd = -1;
    link->tls = NULL;
    link->own_credentials = NULL;
}
