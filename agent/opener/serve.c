#include "agent/opener/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collectors/host/cpuset.h"
#include "collectors/ibs/driver.h"

/* No registers, stacks or call chains: they would hand over other processes' memory. */
#define ALLOWED_FIELDS                                                                             \
    (PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW |                    \
     PERF_SAMPLE_PHYS_ADDR)

/* Not even a subverted main process may drown the machine in interrupts. */
#define MIN_HARDWARE_PERIOD 10000

bool opener_allows(const struct opener_policy *policy, const struct perf_request *request)
{
    bool is_ibs =
        request->type == policy->ibs_types[IBS_OP] || request->type == policy->ibs_types[IBS_FETCH];

    if (request->cpu >= CPUSET_LIMIT || (request->sample_type & ~(uint64_t)ALLOWED_FIELDS))
        return false;
    if (request->type == PERF_TYPE_SOFTWARE && !is_ibs)
        return request->config <= PERF_COUNT_SW_DUMMY;
    return (is_ibs || request->type == PERF_TYPE_HARDWARE) &&
           request->period >= MIN_HARDWARE_PERIOD;
}

static int open_event(const struct perf_request *request)
{
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = request->type,
        .config = request->config,
        .config1 = request->config1,
        .sample_period = request->period,
        .sample_type = request->sample_type,
        .read_format = request->read_format,
        .disabled = 1,
        .exclude_idle = request->exclude_idle != 0,
        .comm = request->records_execs != 0,
        .watermark = 1,
        .wakeup_watermark = request->wakeup_bytes,
    };
    long fd = syscall(SYS_perf_event_open, &attr, -1, (int)request->cpu, -1, PERF_FLAG_FD_CLOEXEC);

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

static int open_target(const struct opener_policy *policy, const struct roots *roots,
                       const struct opener_request *request)
{
    switch (request->target) {
    case OPEN_EVENT:
        return opener_allows(policy, &request->event) ? open_event(&request->event) : -EPROTO;
    case OPEN_OP_DEVICE:
        return open_device(roots, request->event.cpu, IBS_OP);
    case OPEN_FETCH_DEVICE:
        return open_device(roots, request->event.cpu, IBS_FETCH);
    default:
        return -EPROTO;
    }
}

/* `fd` is a descriptor, which this closes, or a negative errno. */
static bool answer(int socket, int fd)
{
    int32_t error = fd < 0 ? -fd : 0;
    struct iovec data = {&error, sizeof(error)};
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(fd))];
    } control = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1};

    if (fd >= 0) {
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof(fd));
        memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
        message.msg_control = &control;
        message.msg_controllen = sizeof(control);
    }

    bool sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) >= 0;

    if (fd >= 0)
        close(fd);
    return sent;
}

int opener_serve(int socket, const struct roots *roots)
{
    struct opener_policy policy = {{-1, -1}};

    for (unsigned unit = 0; unit < IBS_UNIT_COUNT; unit++)
        file_read_number(&policy.ibs_types[unit], 10, "%s/bus/event_source/devices/%s/type",
                         roots->sysfs, ibs_unit_name(unit));
    for (;;) {
        struct opener_request request;
        ssize_t size = TEMP_FAILURE_RETRY(recv(socket, &request, sizeof(request), MSG_TRUNC));

        if (size != sizeof(request))
            return size == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        if (!answer(socket, open_target(&policy, roots, &request)))
            return EXIT_FAILURE;
    }
}
