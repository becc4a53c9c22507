/* The agent's side of `pause` and `resume`. It never blocks. One thread only. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_CONTROL_CLIENTS 16

struct control_client {
    int fd;
    bool holds;
    bool awaits_answer;
};

struct leases {
    const char *path; /* NULL unless the socket is ours */
    int listener;
    int fd; /* readable when leases_refresh() has something to read; -1 without a socket */
    struct control_client clients[MAX_CONTROL_CLIENTS];
    size_t client_count;
    int64_t paused_until_ns;
    bool was_resumed; /* for the caller to clear */
};

/*
 * A NULL path makes no socket. Returns 0 or a negative errno; it can be used and closed either way.
 */
int leases_open(struct leases *leases, const char *path);
void leases_close(struct leases *leases);

/* Takes what clients have sent. True while the hardware is lent. */
bool leases_refresh(struct leases *leases, int64_t now_ns);
/* Call it once that result is in force. */
void leases_answer(struct leases *leases);
