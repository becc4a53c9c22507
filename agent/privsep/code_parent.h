/* The process that starts and ends each reader, and its code opener. */
#pragma once

#include "agent/privsep/opener_process.h"

/* Each is one byte. Both end the last reader, and the first is answered with a new one's socket. */
enum code_parent_request {
    START_READER,
    STOP_READER
};

/* Returns as opener_serve() does. */
int code_parent_serve(int socket, const struct opener_policy *policy);
