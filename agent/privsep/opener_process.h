/* The first opener's side, which runs with privileges. */
#pragma once

#include "collectors/api/platform.h"

enum opener_target {
    OPEN_EVENT,
    OPEN_OP_DEVICE,
    OPEN_FETCH_DEVICE,
    FORBID_STACKS
};

struct opener_request {
    uint64_t target;           /* enum opener_target */
    struct perf_request event; /* for a device, only its CPU counts */
};

enum reader_use {
    READS_FOR_AGENT,
    READS_FOR_COMMAND, /* that follows live processes */
    READS_FOR_RECORDING
};

/* What may be opened, fixed before the first request. */
struct opener_policy {
    struct roots roots;
    bool allows_tasks; /* events that follow a process, which the agent never needs */
    bool allows_stacks;

    /* For the processes that find names. */
    enum reader_use reader_use;
    const char *symfs; /* may be NULL */
};

bool opener_allows(const struct opener_policy *policy, const struct perf_request *request);

/*
 * Answers each struct opener_request on `socket`, which may bring a group's leader, with an int32_t
 * errno and, if that is 0, a descriptor. Returns an exit status once the other end has closed.
 */
int opener_serve(int socket, const struct opener_policy *policy);
