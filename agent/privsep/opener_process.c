#include "agent/privsep/opener_process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "agent/privsep/passing.h"
#include "collectors/ibs/driver.h"
#include "collectors/perf/pmu.h"

/* No registers or copies of the stack: they would hand over other processes' memory. */
#define ALLOWED_FIELDS                                                                             \
    (PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |                    \
     PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TID |         \
     PERF_SAMPLE_CGROUP | PERF_SAMPLE_TIME)

#define TASK_FLAGS (INHERIT | ENABLE_ON_EXEC | PIN_EXCLUSIVELY)

static bool allows_target(const struct opener_policy *policy, const struct perf_request *request)
{
    if (!request->task)
        return request->cpu < CPUSET_LIMIT && !(request->flags & TASK_FLAGS);
    return policy->allows_tasks && request->task > 0 &&
           (!(request->flags & PIN_EXCLUSIVELY) || (request->config & CONFIG_EBB));
}

/* Any PMU that only counts may count. Only the cores and IBS may sample. */
static bool allows_pmu(const char *sysfs, const struct perf_request *request)
{
    const char *pmu = request->pmu;
    uint32_t type;

    if (request->type == PERF_TYPE_HARDWARE || request->type == PERF_TYPE_HW_CACHE ||
        request->type == PERF_TYPE_RAW)
        return true;
    if (request->type < PERF_TYPE_MAX || !memchr(pmu, '\0', PMU_NAME_SIZE) ||
        !pmu_is_harmless(pmu) || !pmu_read_type(sysfs, pmu, &type) || type != request->type)
        return false;
    /* IBS finds a period in its config too. */
    if (strcmp(pmu, ibs_unit_name(IBS_OP)) == 0 || strcmp(pmu, ibs_unit_name(IBS_FETCH)) == 0)
        return request->period;
    return !request->period || pmu_is_core(sysfs, pmu);
}

bool opener_allows(const struct opener_policy *policy, const struct perf_request *request)
{
    uint64_t allowed = ALLOWED_FIELDS | (policy->allows_stacks ? PERF_SAMPLE_CALLCHAIN : 0);

    if (!allows_target(policy, request) || (request->sample_type & ~allowed))
        return false;
    if (request->type == PERF_TYPE_SOFTWARE)
        return request->config <= PERF_COUNT_SW_DUMMY;
    /* Not even a subverted main process may ask to drown the machine in interrupts. */
    return (!request->period || request->period >= MIN_HARDWARE_PERIOD) &&
           allows_pmu(policy->roots.sysfs, request);
}

static int open_event(const struct perf_request *request, int leader)
{
    uint32_t flags = request->flags;
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = request->type,
        .config = request->config,
        .config1 = request->config1,
        .config2 = request->config2,
        .sample_period = request->period,
        .sample_type = request->sample_type,
        .read_format = request->read_format,
        .disabled = leader == NO_LEADER,
        .inherit = !!(flags & INHERIT),
        .pinned = !!(flags & PIN_EXCLUSIVELY),
        .exclusive = !!(flags & PIN_EXCLUSIVELY),
        .exclude_user = !!(flags & EXCLUDE_USER),
        .exclude_kernel = !!(flags & EXCLUDE_KERNEL),
        .exclude_hv = !!(flags & EXCLUDE_HYPERVISOR),
        .exclude_idle = !!(flags & EXCLUDE_IDLE),
        .exclude_host = !!(flags & EXCLUDE_HOST),
        .exclude_guest = !!(flags & EXCLUDE_GUEST),
        .comm = !!(flags & RECORD_EXECS),
        .mmap = !!(flags & RECORD_MAPPINGS),
        .mmap2 = !!(flags & RECORD_MAPPINGS),
        .ksymbol = !!(flags & RECORD_KERNEL_CODE),
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .sample_max_stack = (uint16_t)request->stack_depth,
        .sample_id_all = !!(request->sample_type & PERF_SAMPLE_TIME),
        .cgroup = !!(flags & RECORD_CGROUPS),
        /* It makes no records, but the kernel sends none of cgroups without such a bit. */
        .comm_exec = !!(flags & RECORD_CGROUPS),
        .enable_on_exec = (flags & ENABLE_ON_EXEC) && leader == NO_LEADER,
        .precise_ip = request->precise_ip & 3,
        .watermark = 1,
        .wakeup_watermark = request->wakeup_bytes,
    };
    long fd = syscall(SYS_perf_event_open, &attr, request->task ? request->task : -1,
                      (int)request->cpu, leader, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

static int open_device(const struct roots *roots, uint32_t cpu, enum ibs_unit unit)
{
    char path[DRIVER_PATH_SIZE];
    struct stat file;
    int fd =
        open(ibs_driver_path(path, roots, cpu, unit), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        return -errno;
    if (fstat(fd, &file) == 0 && S_ISCHR(file.st_mode))
        return fd;
    close(fd);
    return -ENODEV;
}

static int open_target(struct opener_policy *policy, const struct opener_request *request,
                       int leader)
{
    switch (request->target) {
    case OPEN_EVENT:
        return opener_allows(policy, &request->event) ? open_event(&request->event, leader)
                                                      : -EPROTO;
    case OPEN_OP_DEVICE:
        return open_device(&policy->roots, request->event.cpu, IBS_OP);
    case OPEN_FETCH_DEVICE:
        return open_device(&policy->roots, request->event.cpu, IBS_FETCH);
    case FORBID_STACKS:
        policy->allows_stacks = false;
        return -ENOENT; /* there is nothing to pass */
    default:
        return -EPROTO;
    }
}

int opener_serve(int socket, const struct opener_policy *policy)
{
    struct opener_policy current = *policy;

    for (;;) {
        struct opener_request request;
        int leader;
        ssize_t size = passing_receive(socket, &request, sizeof(request), &leader);

        if (size != sizeof(request))
            return size == 0 ? EXIT_SUCCESS : EXIT_FAILURE;

        int fd = open_target(&current, &request, leader);

        if (leader >= 0)
            close(leader);
        if (!passing_answer(socket, fd))
            return EXIT_FAILURE;
    }
}
