/* For commands that keep asking one agent: at a URL, or through its socket for questions. */
#pragma once

#include "agent/net/agent_client.h"

struct agent_link {
    const char *socket_path; /* NULL with a URL */
    struct agent_client client;
};

/*
 * Root without capabilities is a stranger to the socket, so it takes the socket's group. Call it
 * before dropping them. Returns 0 or a negative errno.
 */
int agent_link_use_socket(struct agent_link *link, const char *path);
struct fetch_reply agent_link_get(struct agent_link *link, const char *path, int64_t timeout_ns,
                                  struct buffer *body);
