#include "collectors/host/process_usage.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "collectors/base/macros.h"
#include "collectors/host/files.h"

/* Always our own /proc: --path.procfs may be another PID namespace's, where we have no entry. */
static double count_descriptors(void)
{
    DIR *folder = file_open_folder("/proc/self/fd");
    int count = -3; /* ".", ".." and the folder's own */

    if (!folder)
        return NAN;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

struct process_usage process_usage_read(void)
{
    struct process_usage usage = {NAN, NAN, NAN, count_descriptors(), NAN};
    char *statm = file_read("/proc/self/statm"), *rest = statm;
    struct timespec cpu;
    struct rlimit limit;

    if (statm) {
        usage.virtual_bytes = strtod(rest, &rest) * (double)sysconf(_SC_PAGESIZE);
        usage.resident_bytes = strtod(rest, &rest) * (double)sysconf(_SC_PAGESIZE);
    }
    free(statm);
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu) == 0)
        usage.cpu_seconds = (double)(cpu.tv_sec * NS_PER_SECOND + cpu.tv_nsec) / NS_PER_SECOND;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        usage.max_descriptors = (double)limit.rlim_cur;
    return usage;
}
