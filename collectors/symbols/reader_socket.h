/* The socket to a reader, which is started when it is needed and does not live long. */
#pragma once

#include "collectors/symbols/protocol.h"

/* Whoever can start and end readers. */
struct reader_supply {
    /* Ends the last one. Returns the socket of a new one, or a negative errno. */
    int (*start)(void *context);
    void (*stop)(void *context, bool has_failed);
    void *context;
};

/* Set the first in a zeroed one. */
struct reader_socket {
    struct reader_supply supply;
    bool is_open;
    int socket;
    uint64_t opened_ns, sent_ns;
    uint64_t cpu_ns; /* that the reader has told of */
    bool has_answered;
    size_t size;
    char reply[REPLY_MAX_BYTES];
};

/* CLOCK_MONOTONIC, as the times of live samples are. */
uint64_t monotonic_now_ns(void);

/* Returns 0, -EPIPE if the reader has died, or -ECONNREFUSED if none can be started. */
int reader_socket_send(struct reader_socket *reader, const struct lookup *lookup);
/* Waits for the next reply. Returns 0, -EAGAIN at the deadline, or -EPIPE. */
int reader_socket_receive(struct reader_socket *reader, uint64_t deadline_ns, struct reply *header);
void reader_socket_close(struct reader_socket *reader, bool has_failed);
