/* What an output is. docs/contributing.md walks through adding one. */
#pragma once

#include "agent/base/exit_status.h"
#include "agent/net/listen.h"
#include "agent/serve/output_context.h"

/* `state` starts as `state_size` zeros, and does not move. The first two may be NULL. */
struct output {
    const char *name;
    size_t state_size;

    /* For `check-config`: reads the files that its keys name. If one is bad, it says why. */
    bool (*check)(const struct config *config, struct buffer *problem);
    /*
     * Reads those files, and binds its sockets. It comes before the hardware, so that a second
     * agent fails without disturbing the first. Returns an exit status, and says or logs what is
     * wrong.
     */
    int (*prepare)(void *state, struct output_context *context, struct buffer *problem);
    /* Returns 0 or a negative errno. */
    int (*start)(void *state, const struct output_context *context);
    /*
     * Comes after the last window, once `stop_fd` is readable. It frees what the state points to,
     * however far the other two got.
     */
    void (*stop)(void *state);
};

/* For `prepare`. */

/* Gives the endpoint its series. NULL if there is no memory. */
struct destination *output_add_destination(struct output_context *context, const char *output,
                                           const char *endpoint);
/* Takes systemd's sockets for "http" or "grpc", or else opens the addresses. Logs any failure. */
bool output_listen(struct listeners *listeners, const struct string_list *addresses,
                   const char *protocol);
