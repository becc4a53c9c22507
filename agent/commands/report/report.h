/* Adds recordings up as the agent would in one long window, and presents the result. */
#pragma once

#include "agent/base/json.h"
#include "agent/model/snapshot.h"
#include "agent/store/minutes.h"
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
    struct cpu_model cpu; /* unknown if the files differ */
    struct snapshot *snapshot;

    /* Set these to have the samples ranked. */
    struct ranks *ranks;
    bool has_detail;
    int kernel_symbols; /* a descriptor, if it is above 0 */
};

/*
 * Reads the files, with progress and warnings on standard error. On failure it says
 * why and returns false. Free the report either way.
 */
bool report_read(struct report *report);
void report_free(struct report *report);

const char *report_format_name(enum recording_format format);

void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);
/* Appends nothing if a sampler has memory samples. */
void report_write_advice(const struct report *report, struct buffer *out);

/* The parts that `stat` shares. The second takes over `object`, and adds to it. */
void report_write_samplers(const struct snapshot *snapshot, struct buffer *out);
json_t *report_add_json(json_t *object, const struct snapshot *snapshot,
                        const struct cpu_model *cpu);
