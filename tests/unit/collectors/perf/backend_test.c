/* A reader on this thread's page faults, as the real kernel delivers them. */
#include "tests/unit/test.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/perf/backend.h"

#define FAULTS 20000 /* more than a page of any size holds */

struct seen {
    uint64_t samples, lost;
};

static int open_own(__attribute__((unused)) void *opener, const struct perf_request *request,
                    int leader)
{
    struct perf_event_attr attr = {.size = sizeof(attr),
                                   .type = request->type,
                                   .config = request->config,
                                   .sample_period = request->period,
                                   .sample_type = request->sample_type,
                                   .read_format = request->read_format,
                                   .disabled = true,
                                   .exclude_kernel = true};
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);

    return fd < 0 ? -errno : fd;
}

static void take_samples(void *context, __attribute__((unused)) const struct sample *samples,
                         size_t count)
{
    ((struct seen *)context)->samples += count;
}

static void take_coverage(void *context, __attribute__((unused)) uint32_t cpu,
                          const struct coverage *coverage)
{
    ((struct seen *)context)->lost += coverage->lost;
}

static struct seen drain(struct cpu_reader *reader)
{
    struct seen seen = {0};

    reader->ops->drain(reader, &(struct sample_sink){take_samples, take_coverage, &seen, NULL});
    return seen;
}

static void fault(unsigned count)
{
    volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    while (count--) {
        *page = 1;
        madvise((void *)page, 1, MADV_DONTNEED);
    }
    munmap((void *)page, 1);
}

TEST(losses_come_once_with_the_full_ring_even_if_a_check_saw_them_first)
{
    const struct platform platform = {.roots = {"/sys", "/proc"}, .open_event = open_own};
    const struct perf_request faults = {.type = PERF_TYPE_SOFTWARE,
                                        .config = PERF_COUNT_SW_PAGE_FAULTS,
                                        .period = 1,
                                        .sample_type = PERF_SAMPLE_IP};
    struct coverage checked = {0};
    struct perf_backend backend;
    struct health why;

    perf_backend_init(&backend, &(struct sampler_info){.period = 1}, &faults, 0, &platform);

    int probe = open_own(NULL, &backend.kinds[0].request, NO_LEADER);

    if (probe < 0)
        SKIP(); /* no perf events, or none that tell their losses */
    close(probe);

    struct cpu_reader *reader = backend.base.open(&backend.base, 0, 0, &why);

    assert_non_null(reader);
    fault(FAULTS);
    reader->ops->stop(reader);
    assert_true(reader->ops->check(reader, 0, &checked));

    struct seen first = drain(reader), second = drain(reader);

    reader->ops->close(reader);
    assert_true(first.samples && first.lost);
    /* The test's own code faults a few times too. */
    assert_in_range(first.samples + first.lost, FAULTS, FAULTS + 100);
    assert_int_equal(checked.lost + second.lost + second.samples, 0);
}

RUN_TESTS(CASE(losses_come_once_with_the_full_ring_even_if_a_check_saw_them_first))
