/* Adds recordings up as the agent would in one long window, and presents the result. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/commands/ranking_options.h"
#include "agent/privsep/symbol_readers.h"
#include "collectors/recording/recording.h"

struct report_file {
    const char *path;
    int fd;
    int *thread_fds; /* of a `perf record --threads` directory */
    size_t thread_count;
    struct recording recording;
    uint32_t cpu_count; /* 0 if not known */
    unsigned node_count;
};

struct report {
    struct report_file *files;
    size_t file_count;
    struct ranking_request ranking;
    struct symbol_readers readers; /* only if the ranking has names */

    struct summary summary; /* of all files */
};

/*
 * Reads the files, with progress and warnings on standard error. On failure it says why and returns
 * false. Free the report either way.
 */
bool report_read(struct report *report);
void report_free(struct report *report);

void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);
/* Appends nothing if a sampler has memory samples. */
void report_write_advice(const struct report *report, struct buffer *out);
