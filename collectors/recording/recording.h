/* Reads a perf.data file or stream, or an ibs_monitor trace, in constant memory. */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/host/cpu_model.h"
#include "collectors/host/topology.h"

#define RECORDING_TEXT_SIZE 256
#define RECORDING_MAX_WARNINGS 6

struct recording_reader;

/* Who takes the samples. A function that returns an int gives 0 or a negative errno. */
struct recording_host {
    /* The file's topology keeps the node indexes of this one. May be NULL. */
    const struct topology *earlier_topology;
    /* Called once, before any sampler. */
    int (*set_topology)(void *context, struct topology *topology);
    /* Called before a sampler's first sample, and again whenever it proves to tell more. */
    int (*open_sampler)(void *context, const struct sampler_info *info, struct sample_sink *sink);
    /* `total` is 0 for a pipe. Returning false ends the read with -ECANCELED. */
    bool (*progress)(void *context, uint64_t bytes, uint64_t total);
    void *context;

    /* A format of the host's own. Both may be NULL. */
    bool (*recognise_other)(const uint8_t *start, size_t size);
    int (*read_other)(void *context, struct recording_reader *reader);
    void (*sideband)(void *context, const struct sideband *sideband); /* may be NULL */

    /* The files data.0, data.1 and so on, if the recording is the index of such a directory. */
    const int *thread_fds;
    size_t thread_count;
};

enum recording_format {
    RECORDING_UNKNOWN,
    RECORDING_PERF_DATA,
    RECORDING_TRACE,
    RECORDING_OTHER,
};

/* What a file says of itself. Its text, and a sampler's name, may hold any bytes. */
struct recording {
    enum recording_format format;
    struct cpu_model cpu;
    char host_name[RECORDING_TEXT_SIZE];
    uint64_t first_ns, last_ns; /* of its samples; both 0 if they have no times */
    char error[RECORDING_TEXT_SIZE];
    char warnings[RECORDING_MAX_WARNINGS][RECORDING_TEXT_SIZE];
    size_t warning_count;
};

/*
 * Reads from the descriptor's position to its end. A file that is cut or damaged gives its whole
 * records and a warning. Returns 0, or a negative errno with the cause in `error`.
 */
int recording_read(struct recording *recording, int fd, const struct recording_host *host);
