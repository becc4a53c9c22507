/*
 * Preloaded into the agent, so that a fixture may have more CPUs than this machine: every perf
 * event goes to CPU 0. The CPU named by a file in the folder $MANY_CPUS_REFUSE fails to open.
 * With $MANY_CPUS_STAND_IN, every event becomes a software one that counts nothing.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void stand_in(struct perf_event_attr *attr)
{
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_DUMMY;
}

long syscall(long sysno, ...)
{
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    long arguments[6];
    va_list list;

    va_start(list, sysno);
    for (int i = 0; i < 6; i++)
        arguments[i] = va_arg(list, long);
    va_end(list);

    if (sysno == SYS_perf_event_open) {
        const char *folder = getenv("MANY_CPUS_REFUSE");
        char path[4096];

        snprintf(path, sizeof(path), "%s/%d", folder ? folder : "/nonexistent", (int)arguments[2]);
        if (access(path, F_OK) == 0) {
            errno = ENODEV;
            return -1;
        }
        arguments[2] = 0;
        if (getenv("MANY_CPUS_STAND_IN"))
            stand_in((struct perf_event_attr *)arguments[0]); // NOLINT(performance-no-int-to-ptr)
    }
    return real(sysno, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                arguments[5]);
}
