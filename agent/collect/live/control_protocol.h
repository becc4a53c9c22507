/* The control socket: one request a connection, and one byte back once it is in force. */
#pragma once

#include <stdint.h>

#define CONTROL_LONGEST_PAUSE_NS (INT64_C(1000000000) * 24 * 3600)

enum control_verb {
    CONTROL_PAUSE = 1, /* for `duration_ns` */
    CONTROL_HOLD,      /* until the connection closes */
    CONTROL_RESUME,
};

struct control_request {
    uint64_t verb;
    uint64_t duration_ns;
};

/* Returns the connection once the request is in force, or a negative errno. */
int control_ask(const char *path, struct control_request request);
