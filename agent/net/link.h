/* A non-blocking TCP connection, with or without TLS. */
#pragma once

#include <gnutls/gnutls.h>
#include <sys/types.h>

#include "agent/base/buffer.h"
#include "config/config.h"
#include "config/url.h"

#define TLS_PRIORITIES(versions) "NORMAL:-VERS-ALL" versions
#define TLS_1_2_ON ":+VERS-TLS1.2"
#define TLS_1_3_ON ":+VERS-TLS1.3"

struct link {
    int fd;
    gnutls_session_t tls;                             /* NULL without TLS */
    gnutls_certificate_credentials_t own_credentials; /* a client's */
    bool is_handshaking;
    bool has_ended_writing;
    bool is_refused;   /* the failure lies in a certificate, and would happen again */
    char failure[256]; /* the first */
};

/*
 * Connects within a few seconds, unless `stop_fd` becomes readable. With TLS the server must prove
 * the URL's host. `url` must outlive the link. Close it even after a failure.
 */
bool link_dial(struct link *link, const struct url *url, const struct client_tls *tls, int stop_fd);
/* Reads the files, to find a bad one early. */
bool link_check_tls(const struct client_tls *tls, struct buffer *problem);

/* Takes over a socket. With `has_tls`, give `link->tls` its credentials and priorities next. */
bool link_accept(struct link *link, int fd, bool has_tls);

/* Each returns the bytes moved, 0 if it would block, or -1 at a failure or the end. */
ssize_t link_read(struct link *link, void *bytes, size_t size);
ssize_t link_write(struct link *link, const void *bytes, size_t size);
/* Goes on with the handshake. False at a failure. */
bool link_shake_hands(struct link *link);
/* Tells the peer, once, that no more will come. Reading goes on. */
void link_end_writing(struct link *link);

/* Keeps the first cause. Always returns false. */
__attribute__((format(printf, 2, 3))) bool link_fail(struct link *link, const char *format, ...);
void link_close(struct link *link);

/* Whether asking again would get the same answer. */
static inline bool link_is_refusal(long http_status)
{
    return http_status >= 300 && http_status < 500 && http_status != 429;
}
