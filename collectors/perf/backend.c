#include "collectors/perf/backend.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collectors/perf/access.h"
#include "collectors/perf/open.h"
#include "collectors/perf/pmu.h"

/*
 * We are woken at half full, and the other half is our time to answer: 200 ms of the fastest CPU
 * at the default period. Two of the large rings still fit in the kernel's default allowance of
 * locked memory, 516 kB for each CPU.
 */
#define RING_BYTES ((size_t)64 * 1024)
#define LARGE_RING_BYTES ((size_t)128 * 1024)
#define LARGE_RING_BELOW_PERIOD 1000000

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct event_times {
    uint64_t value, enabled_ns, running_ns, lost;
};

/* One for each task, or one for the CPU. All write to the ring of the first. */
struct open_event {
    int fd;
    int leader;  /* NO_LEADER if it has none */
    int records; /* the event that tells of processes and cgroups, or -1 */
};

struct perf_reader {
    struct cpu_reader base;
    size_t mapped_bytes;
    struct perf_decoder decoder;
    struct ring_reader ring_reader; /* the drainer's */
    uint64_t losses_reported;
    struct event_times last; /* the checker's */
    int64_t checked_at_ns;
    bool had_whole_time; /* at its last check */
    int64_t covered_to_ns;
    struct coverage lent;             /* given out while it rested, and not yet made up for */
    atomic_uint_fast64_t losses_seen; /* left by the checker for the drainer */
    size_t event_count;
    struct open_event events[];
};

static bool read_event(const struct perf_reader *reader, struct event_times *event_times)
{
    *event_times = (struct event_times){0};
    for (size_t i = 0; i < reader->event_count; i++) {
        struct event_times one = {0};

        if (read(reader->events[i].fd, &one, sizeof(one)) <
            (ssize_t)offsetof(struct event_times, lost))
            return false;
        event_times->enabled_ns += one.enabled_ns;
        event_times->running_ns += one.running_ns;
        event_times->lost += one.lost;
    }
    return true;
}

static uint64_t advance(uint64_t *last, uint64_t now)
{
    uint64_t change = now > *last ? now - *last : 0;

    *last += change;
    return change;
}

static void drain(struct cpu_reader *base, const struct sample_sink *sink)
{
    struct perf_reader *reader = (struct perf_reader *)base;
    struct event_times now;

    if (ring_reader_drain(&reader->ring_reader, sink))
        atomic_store(&base->delivered, true);
    /* Worth an interrupt: otherwise the window that lost samples would look whole. */
    if (!reader->ring_reader.was_full || !read_event(reader, &now))
        now.lost = atomic_load(&reader->losses_seen);

    uint64_t lost = advance(&reader->losses_reported, now.lost);

    if (lost)
        sink->coverage(sink->context, base->cpu, &(struct coverage){.lost = lost});
}

/* Adds what is new to `coverage`. False if the event's clock has not moved. */
static bool take_reading(struct perf_reader *reader, struct coverage *coverage)
{
    struct event_times now;

    if (!read_event(reader, &now))
        return false;

    uint64_t enabled_ns = advance(&reader->last.enabled_ns, now.enabled_ns);

    coverage->enabled_ns += enabled_ns;
    coverage->running_ns += advance(&reader->last.running_ns, now.running_ns);
    atomic_store(&reader->losses_seen, now.lost);
    return enabled_ns > 0;
}

static void make_up(uint64_t *time_ns, uint64_t *lent_ns)
{
    uint64_t paid_ns = *time_ns < *lent_ns ? *time_ns : *lent_ns;

    *time_ns -= paid_ns;
    *lent_ns -= paid_ns;
}

/*
 * Taking a CPU offline kills its events for good, and the only sign is that their clocks stop.
 * A clock that has fallen behind gets a second look, which finds the death one check sooner.
 */
static bool check(struct cpu_reader *base, int64_t now_ns, struct coverage *coverage)
{
    struct perf_reader *reader = (struct perf_reader *)base;
    int64_t elapsed_ns = now_ns - reader->checked_at_ns;
    bool is_alive =
        take_reading(reader, coverage) &&
        (!perf_clock_is_behind(coverage->enabled_ns, elapsed_ns) || take_reading(reader, coverage));

    reader->checked_at_ns = reader->covered_to_ns = now_ns;
    reader->had_whole_time = is_alive && coverage->running_ns == coverage->enabled_ns;
    make_up(&coverage->enabled_ns, &reader->lent.enabled_ns);
    make_up(&coverage->running_ns, &reader->lent.running_ns);
    return is_alive;
}

/* Without this, an idle CPU's time would come in lumps, and its minutes would seem half sampled. */
static bool rest(struct cpu_reader *base, int64_t now_ns, struct coverage *coverage)
{
    struct perf_reader *reader = (struct perf_reader *)base;

    if (!reader->had_whole_time)
        return false;
    coverage->enabled_ns = coverage->running_ns = (uint64_t)(now_ns - reader->covered_to_ns);
    reader->lent.enabled_ns += coverage->enabled_ns;
    reader->lent.running_ns += coverage->running_ns;
    reader->covered_to_ns = now_ns;
    return true;
}

static int command_all(const struct perf_reader *reader, unsigned long command)
{
    for (const struct open_event *event = reader->events;
         event < reader->events + reader->event_count; event++)
        if ((event->records >= 0 && ioctl(event->records, command, 0)) ||
            ioctl(event->leader == NO_LEADER ? event->fd : event->leader, command, 0))
            return -errno;
    return 0;
}

static void stop(struct cpu_reader *base)
{
    command_all((struct perf_reader *)base, PERF_EVENT_IOC_DISABLE);
}

static void close_reader(struct cpu_reader *base)
{
    struct perf_reader *reader = (struct perf_reader *)base;

    if (reader->ring_reader.ring.control)
        munmap(reader->ring_reader.ring.control, reader->mapped_bytes);
    for (size_t i = 0; i < reader->event_count; i++) {
        close(reader->events[i].fd);
        if (reader->events[i].leader != NO_LEADER)
            close(reader->events[i].leader);
        if (reader->events[i].records >= 0)
            close(reader->events[i].records);
    }
    free(reader);
}

/* After a stray NMI the kernel leaves IBS unarmed, and stopping and starting the event arms it. */
static void revive(struct cpu_reader *base)
{
    stop(base);
    command_all((struct perf_reader *)base, PERF_EVENT_IOC_ENABLE);
}

static const struct cpu_reader_ops perf_reader_ops = {drain,        check,  stop,
                                                      close_reader, revive, rest};

static struct sample_layout layout_of(const struct perf_request *request)
{
    return sample_layout_of(&(struct perf_event_attr){.sample_type = request->sample_type});
}

static struct perf_request aim(struct perf_request request, const struct perf_reader *reader,
                               const struct task_list *tasks, size_t index)
{
    request.cpu = reader->base.cpu;
    request.task = tasks->count ? tasks->ids[index] : 0;
    request.flags |= tasks->flags;
    return request;
}

/* On the sampler's own event, each of these records that a full ring lost would count as a sample.
 */
static int open_records(const struct perf_reader *reader, const struct perf_backend *backend,
                        size_t index)
{
    uint64_t fields = reader->decoder.layout.sample_type;
    struct perf_request request =
        aim((struct perf_request){.type = PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_DUMMY,
                                  .sample_type = fields & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME),
                                  .flags = backend->records | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR},
            reader, &backend->tasks, index);

    if (!(fields & PERF_SAMPLE_CGROUP))
        request.flags &= ~(uint32_t)RECORD_CGROUPS;

    int fd = perf_open(backend->platform, &request, NO_LEADER);

    /* Before Linux 5.1. */
    if (fd == -EINVAL && (request.flags & RECORD_KERNEL_CODE)) {
        request.flags &= ~(uint32_t)RECORD_KERNEL_CODE;
        fd = perf_open(backend->platform, &request, NO_LEADER);
    }
    return fd;
}

static int open_event(struct perf_reader *reader, const struct perf_backend *backend,
                      const struct core_kind *kind, size_t index)
{
    const struct platform *platform = backend->platform;
    struct perf_request request = aim(kind->request, reader, &backend->tasks, index);
    struct perf_request leading = aim(kind->leader, reader, &backend->tasks, index);
    int leader = NO_LEADER;

    if (kind->has_leader && (leader = perf_open(platform, &leading, NO_LEADER)) < 0)
        return leader;

    int fd = perf_open(platform, &request, leader);

    if (fd == -EINVAL) {
        request.read_format &= ~READ_FORMAT_LOST;
        reader->ring_reader.counts_losses = true;
        fd = perf_open(platform, &request, leader);
    }
    /* Before Linux 5.7, and without CONFIG_CGROUP_PERF, a sample's process has to tell. */
    if (fd == -EINVAL && (request.sample_type & PERF_SAMPLE_CGROUP)) {
        request.sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
        reader->decoder.layout = layout_of(&request);
        fd = perf_open(platform, &request, leader);
    }

    int records = fd >= 0 && backend->records ? open_records(reader, backend, index) : 0;

    if (fd >= 0 && records >= 0) {
        reader->events[reader->event_count++] =
            (struct open_event){fd, leader, backend->records ? records : -1};
        return 0;
    }
    if (fd >= 0)
        close(fd);
    if (kind->has_leader)
        close(leader);
    return fd < 0 ? fd : records;
}

static int open_events(struct perf_reader *reader, const struct perf_backend *backend)
{
    const struct core_kind *kind = backend->kinds;
    int err = 0;

    while (!pmu_serves(backend->platform->roots.sysfs, kind->request.pmu, reader->base.cpu))
        if (++kind == backend->kinds + backend->kind_count)
            return -ENOENT;
    /* A task may have ended since it was listed. */
    for (size_t i = 0; (!err || err == -ESRCH) && (!i || i < backend->tasks.count); i++)
        err = open_event(reader, backend, kind, i);
    if (reader->event_count)
        reader->base.fd = reader->events[0].fd;
    return err == -ESRCH && reader->event_count ? 0 : err;
}

static int map_ring(struct perf_reader *reader)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    uint8_t *pages =
        mmap(NULL, reader->mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, reader->base.fd, 0);

    if (pages == MAP_FAILED)
        return -errno;
    reader->ring_reader.ring =
        (struct ring){(void *)pages, pages + page_bytes, reader->mapped_bytes - page_bytes};
    for (const struct open_event *event = reader->events;
         event < reader->events + reader->event_count; event++)
        if ((event != reader->events &&
             ioctl(event->fd, PERF_EVENT_IOC_SET_OUTPUT, reader->base.fd)) ||
            (event->records >= 0 &&
             ioctl(event->records, PERF_EVENT_IOC_SET_OUTPUT, reader->base.fd)))
            return -errno;
    return 0;
}

static struct cpu_reader *open_reader(const struct backend *base, uint32_t cpu, int64_t now_ns,
                                      struct health *why)
{
    const struct perf_backend *backend = (const struct perf_backend *)base;
    struct perf_reader *reader =
        malloc(sizeof(*reader) + (backend->tasks.count + 1) * sizeof(reader->events[0]));

    if (!reader) {
        *why = perf_explain_open(backend->platform, base->info.name, cpu, ENOMEM);
        return NULL;
    }
    *reader = (struct perf_reader){
        .base = {.ops = &perf_reader_ops, .info = &base->info, .fd = -1, .cpu = cpu},
        .mapped_bytes = base->locked_bytes,
        .decoder = backend->decoder,
        .ring_reader = {.decoder = &reader->decoder, .cpu = cpu},
        .checked_at_ns = now_ns,
    };

    int err = open_events(reader, backend);
    bool was_open = !err;

    /* Enabled last: a sample that finds no ring is dropped without being counted. */
    if (!err)
        err = map_ring(reader);
    if (!err && !(backend->tasks.flags & ENABLE_ON_EXEC))
        err = command_all(reader, PERF_EVENT_IOC_ENABLE);
    if (!err)
        return &reader->base;
    close_reader(&reader->base);
    *why = was_open && err == -EPERM
               ? perf_explain_locked_memory(backend->platform, base->locked_bytes)
               : perf_explain_open(backend->platform, base->info.name, cpu, -err);
    return NULL;
}

size_t perf_ring_bytes(uint64_t period)
{
    return period < LARGE_RING_BELOW_PERIOD ? LARGE_RING_BYTES : RING_BYTES;
}

void perf_backend_init(struct perf_backend *backend, const struct sampler_info *info,
                       const struct perf_request *request, size_t ring_bytes,
                       const struct platform *platform)
{
    size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);

    if (ring_bytes < page_bytes)
        ring_bytes = page_bytes;
    *backend = (struct perf_backend){
        .base = {.info = *info,
                 .name = "perf",
                 .locked_bytes = page_bytes + ring_bytes,
                 .obstacle = HEALTH_OK,
                 .open = open_reader},
        .platform = platform,
        .kinds = {{.request = *request}},
        .kind_count = 1,
        .decoder = {.layout = layout_of(request), .period = request->period},
    };
    backend->base.info.measures |= BIT(MEASURES_RUN_TIME) | BIT(MEASURES_THROTTLING);
    backend->kinds[0].request.read_format = READ_TIMES | READ_FORMAT_LOST;
    if (!request->wakeup_bytes)
        backend->kinds[0].request.wakeup_bytes = (uint32_t)(ring_bytes / 2);
}

struct core_kind *perf_backend_add_kind(struct perf_backend *backend,
                                        const struct perf_request *event)
{
    const struct perf_request first = backend->kinds[0].request;
    struct core_kind *kind = &backend->kinds[backend->kind_count++];

    *kind = (struct core_kind){.request = *event};
    kind->request.period = first.period;
    kind->request.sample_type = first.sample_type;
    kind->request.read_format = first.read_format;
    kind->request.wakeup_bytes = first.wakeup_bytes;
    return kind;
}

/* A deeper one than the kernel allows would be refused. */
static uint32_t allowed_depth(const struct perf_backend *backend, uint32_t depth)
{
    int64_t most = depth;

    if (depth)
        file_read_number(&most, 10, "%s/sys/kernel/perf_event_max_stack",
                         backend->platform->roots.procfs);
    return most >= 0 && most < depth ? (uint32_t)most : depth;
}

static void ask_for_code(struct perf_request *request, uint32_t stack_depth)
{
    /* IBS has both in its registers. Of other events, only some have the address of their data. */
    if (!(request->sample_type & PERF_SAMPLE_RAW))
        request->sample_type |=
            PERF_SAMPLE_IP | (request->type == PERF_TYPE_SOFTWARE ? PERF_SAMPLE_ADDR : 0);
    /* Records and samples come through the rings of several CPUs, and only time puts them in order.
     */
    request->sample_type |= PERF_SAMPLE_TIME | (stack_depth ? PERF_SAMPLE_CALLCHAIN : 0);

    request->stack_depth = stack_depth;
}

void perf_backend_attribute(struct perf_backend *backend, struct sample_needs needs)
{
    backend->records = (needs.code ? RECORD_EXECS | RECORD_MAPPINGS | RECORD_KERNEL_CODE : 0) |
                       (needs.cgroup ? RECORD_CGROUPS : 0);
    backend->base.more_descriptors = backend->records != 0;
    for (size_t i = 0; (needs.cgroup || needs.code) && i < backend->kind_count; i++) {
        struct perf_request *request = &backend->kinds[i].request;

        request->sample_type |= PERF_SAMPLE_TID;
        if (needs.code)
            ask_for_code(request, allowed_depth(backend, needs.stack_depth));
        if (needs.cgroup) {
            request->sample_type |= PERF_SAMPLE_CGROUP;

            backend->base.info.measures |= BIT(MEASURES_CGROUPS);
        }
        backend->decoder.layout = layout_of(request);
    }
}
