/* The helper that owns the history folder. It has no capability and no network. */
#pragma once

#include "agent/privsep/opener.h"
#include "agent/store/history_writer.h"

/*
 * Its first message is the folder's path, and no later one can change that. Then come requests,
 * each followed by the frames of a minute in pieces, and each answered.
 */
#define WRITER_PIECE_BYTES 32768

struct writer_request {
    struct history_limits limits;
    uint64_t size; /* of the frames; 0 only checks the folder */
};

struct writer_answer {
    int32_t err; /* as from history_writer_append() */
    struct history_usage usage;
};

/* Call it before any thread, and before the seccomp filter. Returns 0 or a negative errno. */
int writer_process_start(struct opener *helper);
