#include "collectors/ibs/driver.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collectors/ibs/driver_records.h"
#include "collectors/ibs/registers.h"
#include "collectors/perf/access.h"

/* Plain numbers. An argument goes by value, and a result comes as the return value. */
enum request {
    ENABLE = 0x00,
    DISABLE = 0x01,
    SET_MAX_COUNT = 0x06,
    GET_MAX_COUNT = 0x07,
    SET_COUNT_OPS = 0x08,
    SET_RANDOMISE = 0x0a,
    SET_POLL_SIZE = 0x0c,
    SET_BUFFER_SIZE = 0x0e,
    GET_BUFFER_SIZE = 0x0f,
    GET_LOST = 0xee,
};

/*
 * A buffer keeps the size that its last user gave it. We resize only one that is too small: if the
 * driver cannot allocate, it is left pointing at freed memory.
 */
#define LEAST_BUFFER_BYTES (128 * 1024)
#define RECORDS_PER_READ 128
#define RECORDS_PER_WAKE_UP 512

struct driver_reader {
    struct cpu_reader base;
    const struct driver_backend *backend;
    size_t capacity; /* in records */
    int64_t checked_at_ns;
};

static int command(int fd, enum request request, uint64_t argument)
{
    int result = ioctl(fd, (unsigned long)request, (unsigned long)argument);

    return result < 0 ? -errno : result;
}

static void drain(struct cpu_reader *base, const struct sample_sink *sink)
{
    const struct driver_reader *reader = (struct driver_reader *)base;
    enum ibs_unit unit = reader->backend->settings.unit;
    size_t record_size = driver_record_size(unit), count = RECORDS_PER_READ;
    uint8_t records[RECORDS_PER_READ * DRIVER_OP_RECORD_SIZE];
    size_t done = 0;

    for (; done < reader->capacity && count == RECORDS_PER_READ; done += count) {
        ssize_t size = read(base->fd, records, RECORDS_PER_READ * record_size);

        count = size > 0 ? (size_t)size / record_size : 0;
        driver_records_decode(unit, &reader->backend->quirks, records, count, sink);
    }
    if (!done)
        return;
    atomic_store(&base->delivered, true);

    /* Only a full buffer loses samples, so an empty one is not asked. Asking zeroes the count. */
    int lost = command(base->fd, GET_LOST, 0);

    if (lost > 0)
        sink->coverage(sink->context, base->cpu, &(struct coverage){.lost = (uint64_t)lost});
}

/* A CPU that goes offline stops for good, and the only sign is that its device file is removed. */
static bool check(struct cpu_reader *base, int64_t now_ns, struct coverage *coverage)
{
    struct driver_reader *reader = (struct driver_reader *)base;
    struct stat file;
    bool alive = fstat(base->fd, &file) == 0 && file.st_nlink > 0;

    /* The driver neither shares the unit nor throttles it. */
    if (alive)
        coverage->enabled_ns = coverage->running_ns = (uint64_t)(now_ns - reader->checked_at_ns);
    reader->checked_at_ns = now_ns;
    return alive;
}

/* For device files that hotplug does not remove, as in a container. */
static void revive(struct cpu_reader *base)
{
    command(base->fd, ENABLE, 0);
}

static void stop(struct cpu_reader *base)
{
    command(base->fd, DISABLE, 0);
}

static void close_reader(struct cpu_reader *base)
{
    if (base->fd >= 0)
        close(base->fd);
    free(base);
}

static const struct cpu_reader_ops driver_reader_ops = {drain,        check,  stop,
                                                        close_reader, revive, NULL};

/* The buffer comes first, because resizing it does not check the poll size again. */
static int set_up(struct driver_reader *reader)
{
    const struct ibs_settings *settings = &reader->backend->settings;
    uint64_t max_count = settings->period / IBS_PERIOD_STEP;
    int fd = reader->base.fd, bytes = command(fd, GET_BUFFER_SIZE, 0), err = bytes < 0 ? bytes : 0;

    if (!err && bytes < LEAST_BUFFER_BYTES) {
        bytes = LEAST_BUFFER_BYTES;
        err = command(fd, SET_BUFFER_SIZE, LEAST_BUFFER_BYTES);
    }
    reader->capacity = (size_t)bytes / driver_record_size(settings->unit);
    if (!err)
        err = command(fd, SET_POLL_SIZE, RECORDS_PER_WAKE_UP);
    if (!err)
        err = command(fd, SET_MAX_COUNT, max_count);
    /* It drops the bits that do not fit, without a word. */
    if (!err && command(fd, GET_MAX_COUNT, 0) != (int)max_count)
        err = -ERANGE;
    if (!err)
        err = settings->unit == IBS_OP ? command(fd, SET_COUNT_OPS, !settings->count_cycles)
                                       : command(fd, SET_RANDOMISE, 1);
    return err ? err : command(fd, ENABLE, 0);
}

static struct health explain(const struct driver_backend *backend, uint32_t cpu, int error)
{
    char path[DRIVER_PATH_SIZE];

    ibs_driver_path(path, &backend->platform->roots, cpu, backend->settings.unit);
    switch (error) {
    case EBUSY:
        return health_make(
            HEALTH_FAILED, "busy",
            "stop the program that has it open, such as ibs_monitor or another agent",
            "%s is busy: the driver allows one reader", path);
    case ENOENT:
        return health_make(HEALTH_UNSUPPORTED, "no_device",
                           "load the AMD IBS Toolkit's module, or set the backend to auto",
                           "there is no %s", path);
    case EACCES:
    case EPERM:
        return health_make(HEALTH_DENIED, "device_access", "let the agent's user read the devices",
                           "cannot open %s: %s", path, strerror(error));
    case EMFILE:
        return perf_explain_descriptors();
    default:
        return health_make(
            HEALTH_FAILED, "open_failed",
            "check that it is the AMD IBS Toolkit's device; it is tried again by itself",
            "cannot set up %s: %s", path, strerror(error));
    }
}

static struct cpu_reader *open_reader(const struct backend *base, uint32_t cpu, int64_t now_ns,
                                      struct health *why)
{
    const struct driver_backend *backend = (const struct driver_backend *)base;
    const struct platform *platform = backend->platform;
    struct driver_reader *reader = malloc(sizeof(*reader));
    int err = -ENOMEM;

    if (reader) {
        int fd = platform->open_device(platform->opener, cpu, backend->settings.unit);

        *reader = (struct driver_reader){
            .base = {.ops = &driver_reader_ops, .info = &base->info, .fd = fd, .cpu = cpu},
            .backend = backend,
            .checked_at_ns = now_ns,
        };
        err = fd < 0 ? fd : set_up(reader);
        if (!err)
            return &reader->base;
        close_reader(&reader->base);
    }
    *why = explain(backend, cpu, -err);
    return NULL;
}

static struct health find_obstacle(const struct driver_backend *backend)
{
    const struct ibs_settings *settings = &backend->settings;
    uint64_t longest =
        settings->unit == IBS_OP ? OP_CTL_PERIOD(UINT64_MAX) : FETCH_CTL_PERIOD(UINT64_MAX);

    if (backend->quirks.before_zen)
        return ibs_too_old(&backend->platform->cpu);
    if (settings->l3_miss_only || settings->min_load_latency)
        return health_make(HEALTH_UNSUPPORTED, "filter",
                           "turn the filter off, or unload the Toolkit's module and use perf",
                           "the Toolkit's driver cannot set %s",
                           settings->min_load_latency ? "min_load_latency" : "l3_miss_only");
    if (backend->base.info.period > longest)
        return health_make(HEALTH_UNSUPPORTED, "period", "shorten the period",
                           "the Toolkit's driver takes a period of at most %" PRIu64 " for %s",
                           longest, ibs_unit_name(settings->unit));
    return HEALTH_OK;
}

void ibs_driver_backend(struct driver_backend *backend, const struct ibs_settings *settings,
                        const struct platform *platform)
{
    struct ibs_quirks quirks = ibs_quirks_of(&platform->cpu);

    *backend = (struct driver_backend){
        .base = {.info = ibs_sampler_info(settings, &quirks, quirks.usual_caps),
                 .name = "driver",
                 .slowest_rate = ibs_slowest_rate(settings),
                 .open = open_reader},
        .platform = platform,
        .settings = *settings,
        .quirks = quirks,
    };
    backend->base.info.measures |= BIT(MEASURES_RUN_TIME) | BIT(MEASURES_THROTTLING);
    backend->base.obstacle = find_obstacle(backend);
}

const char *ibs_driver_path(char path[DRIVER_PATH_SIZE], const struct roots *roots, uint32_t cpu,
                            enum ibs_unit unit)
{
    snprintf(path, DRIVER_PATH_SIZE, "%s/cpu/%u/ibs/%s", roots->devfs, cpu,
             unit == IBS_OP ? "op" : "fetch");
    return path;
}

bool ibs_driver_has_devices(const struct roots *roots, uint32_t cpu)
{
    char path[DRIVER_PATH_SIZE];

    return file_exists("%s", ibs_driver_path(path, roots, cpu, IBS_OP));
}
