/* What the kernel, or a recording, says about the names behind the numbers in samples. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define BUILD_ID_SIZE 20
/* In place of the name of a process, a function or a file. */
#define NAME_UNKNOWN "[unknown]"

enum sideband_kind {
    SIDEBAND_CGROUP,      /* `id` has the path `text` */
    SIDEBAND_NAME,        /* thread `tid` of `pid` is called `text` */
    SIDEBAND_FORK,        /* `pid` began as a copy of the process `id` */
    SIDEBAND_EXIT,        /* the first thread of `pid` has ended */
    SIDEBAND_CODE,        /* `pid` has code from the file `text`, whose inode is `id` */
    SIDEBAND_DATA,        /* the same for data */
    SIDEBAND_KERNEL_CODE, /* such as a BPF program, called `text`, which is "" once it is gone */
    SIDEBAND_BUILD_ID,    /* of the file `text` */
};

struct sideband {
    enum sideband_kind kind;
    int32_t pid, tid;
    uint64_t id;
    uint64_t time_ns; /* on the clock of the samples; 0 if it is not known */
    uint64_t start, size, offset;
    uint64_t device, generation;     /* with the inode, they tell files apart */
    bool is_exec;                    /* of a name */
    uint8_t build_id[BUILD_ID_SIZE]; /* padded with zeros */
    const char *text;                /* any bytes */
};
