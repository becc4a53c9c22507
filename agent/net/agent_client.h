/* Asks an agent over HTTP, at a URL or through its socket for questions. */
#pragma once

#include "agent/net/fetch.h"
#include "config/url.h"

struct agent_client {
    const struct url *url;
    const struct client_tls *tls;
    const char *headers_file;
    struct fetcher fetcher;
};

/* As url_parse(). Credentials in `text` are overwritten, since `ps` shows them to every user. */
bool agent_url_take(struct url *url, char *text);

/* What comes before each route: a proxy's prefix stays, and a final /v1/stream goes. */
void agent_url_add_base(struct buffer *address, const struct url *url);

/* Appends the body of a 2xx answer to `path`, which has the query. Needs fetch_load_library(). */
struct fetch_reply agent_client_get(struct agent_client *client, const char *path,
                                    int64_t timeout_ns, struct buffer *body);

/*
 * The same, once, on a socket that was connected while we had privileges. libcurl 7.88 cannot take
 * one over.
 */
struct fetch_reply agent_socket_get(int connection, const char *path, int64_t timeout_ns,
                                    struct buffer *body);
