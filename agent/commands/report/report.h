/* Adds recordings up as the agent would in one long window, and presents the result. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/commands/ranking_options.h"
#include "agent/model/slices.h"
#include "agent/privsep/symbol_readers.h"
#include "agent/serve/query/answer.h"
#include "agent/store/history.h"
#include "collectors/recording/recording.h"
#include "config/url.h"

enum source_kind {
    SOURCE_IS_FILE,      /* a recording, or a saved stream that is read from start to end */
    SOURCE_IS_SUMMARIES, /* a saved stream that is in the history, and may have windows too */
    SOURCE_IS_FOLDER,    /* a history or an archive */
    SOURCE_IS_AGENT
};

struct report_file {
    const char *path;
    enum source_kind kind;
    bool is_archive;
    int fd;            /* of an agent, its socket for one question; -1 with a URL, or after that */
    char *socket_path; /* where that leads */
    int *thread_fds;   /* of a `perf record --threads` directory */
    size_t thread_count;
    struct url *url;
    struct recording recording;
    uint32_t cpu_count; /* 0 if not known */
    unsigned node_count;
};

struct report {
    struct report_file *files;
    size_t file_count;
    bool is_of_this_host; /* no source was named */
    bool is_quiet;        /* another report has given the warnings of these files */
    struct history *history;
    struct archive_reader archive; /* if it has hosts, it is the only source */
    const struct client_tls *tls;
    const char *headers_file;
    struct ranking_request ranking;
    struct symbol_readers readers; /* only if the ranking has names, and there is a file */

    struct summary summary; /* of all sources */
    struct slices slices;   /* only for a question that is compared */
};

/*
 * Reads the sources, with progress and warnings on standard error. On failure it says why and
 * returns false. Free the report either way.
 */
bool report_read(struct report *report);
/* The same, but it leaves the sources for many questions to be put to. None may be an agent. */
bool report_read_for_many(struct report *report, struct answer_sources *sources);
void report_free(struct report *report);

/* A line for each. */
void report_write_sources(const struct report *report, struct buffer *out);
void report_write_text(const struct report *report, struct buffer *out);
void report_write_json(const struct report *report, struct buffer *out);
/* Appends nothing if a sampler has memory samples. */
void report_write_advice(const struct report *report, struct buffer *out);
