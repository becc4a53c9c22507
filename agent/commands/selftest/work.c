#include "agent/commands/selftest/work.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/base/clock.h"
#include "collectors/base/macros.h"
#include "collectors/host/topology.h"

#define LINE_BYTES 64
#define UNROLLED 16
#define TIMED_RUNS 301
#define TIMED_RUN_NS 500000.0

#define FOUR_TIMES(step) step step step step

struct line {
    void *next;
    char padding[LINE_BYTES - sizeof(void *)];
};

/* A kernel without NUMA has only the one node. */
static int bind_to_node(void *memory, size_t bytes, int32_t node)
{
    unsigned long nodes[NODE_LIMIT / 64 + 1] = {0};

    if (node < 0 || node >= NODE_LIMIT)
        return -EINVAL;
    nodes[node / 64] = 1UL << node % 64;
    return syscall(SYS_mbind, memory, bytes, MPOL_BIND, nodes, NODE_LIMIT + 1, 0) && errno != ENOSYS
               ? -errno
               : 0;
}

int work_make_chase(struct work *work, size_t bytes, int32_t node)
{
    struct line *lines =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned short seed[3] = {1, 2, 3};

    *work = (struct work){0};
    if (lines == MAP_FAILED)
        return -errno;
    *work = (struct work){lines, bytes, &lines[0].next};

    int err = bind_to_node(lines, bytes, node);

    /* Or walking the page tables would take longer than the loads. */
    madvise(lines, bytes, MADV_HUGEPAGE);
    /* Each line goes in behind a random earlier one, which keeps the cycle whole. */
    for (size_t i = 0; !err && i < bytes / LINE_BYTES; i++) {
        struct line *before = &lines[i ? (size_t)nrand48(seed) % i : 0];

        lines[i].next = before->next;
        before->next = &lines[i];
    }
    return err;
}

void work_free(struct work *work)
{
    if (work->memory)
        munmap(work->memory, work->bytes);
    *work = (struct work){0};
}

double work_run(struct work *work, uint64_t steps)
{
    uint64_t rounds = steps / UNROLLED + 1, sum = 0;
    void **at = work->at;
    int64_t start_ns = clock_now().monotonic_ns;

    if (at) {
        for (uint64_t i = 0; i < rounds; i++) {
            FOUR_TIMES(FOUR_TIMES(at = *(void *volatile *)at;))
        }
    } else {
        /* A register and no constant, which newer cores would fold away. */
        for (uint64_t i = 0; i < rounds; i++) {
            FOUR_TIMES(FOUR_TIMES(sum += rounds; __asm__ volatile("" : "+r"(sum));))
        }
    }
    work->at = at;
    return (double)(clock_now().monotonic_ns - start_ns) / (double)(rounds * UNROLLED);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof(*values), by_value);
    return values[count / 2];
}

double work_time_step(struct work *work)
{
    double times[TIMED_RUNS], step_ns = 100;

    for (size_t i = 0; i < TIMED_RUNS; i++) {
        times[i] = work_run(work, (uint64_t)(TIMED_RUN_NS / step_ns));
        step_ns = times[i] > 0.1 ? times[i] : 0.1;
    }
    return median_of(times, TIMED_RUNS);
}
