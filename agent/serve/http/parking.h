/* Holds connections that wait for a window or for a password's verdict, and wakes them. */
#pragma once

#include <microhttpd.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

struct parked {
    LIST_ENTRY(parked) link;
    struct MHD_Connection *connection;
};

enum parking_reason {
    FOR_WINDOW,
    FOR_VERDICT,
    PARKING_REASONS
};

struct parking {
    int news[PARKING_REASONS]; /* eventfds that others own; the first may not be -1 */
    pthread_t waker;
    bool has_waker;

    /* Hold it from "there is nothing yet" to parking_park(), so that no wake-up falls in between.
     */
    pthread_mutex_t lock;
    LIST_HEAD(, parked) waiting[PARKING_REASONS];
    bool is_closed;
};

/* Returns 0 or a negative errno. Close it either way. */
int parking_open(struct parking *parking, int window_fd, int verdict_fd);
/* Under the lock. False once it is closed. */
bool parking_park(struct parking *parking, struct parked *parked, struct MHD_Connection *connection,
                  enum parking_reason reason);
/*
 * Wakes all for good. It must come before the daemons stop: they abort if a connection is
 * suspended.
 */
void parking_close(struct parking *parking);

/* The daemon does not notice that for a connection that it has nothing to send. */
bool client_has_left(struct MHD_Connection *connection);
