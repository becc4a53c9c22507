#include "collectors/symbols/reader/perf_map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "collectors/base/macros.h"

#define MAX_STATUS_BYTES ((size_t)1024 * 1024)
#define FIELDS_FROM_NAME_TO_START 20
#define CLOCK_SLACK_SECONDS 2
/* So that one address which is used very often costs no more than this for each use. */
#define MAX_OVERLAPS 64

/* The last number of NSpid is the id by which the process knows itself. 0 if it is gone. */
static uint64_t innermost_pid(const struct code_access *access, int32_t task)
{
    int err;
    char *status = code_read_text(code_open(access, CODE_STATUS, task), MAX_STATUS_BYTES, &err);
    char *line = status ? strstr(status, "\nNStgid:\t") : NULL;
    uint64_t pid = 0;

    if (line) {
        *strchrnul(line + 1, '\n') = '\0';
        pid = strtoull(strrchr(line, '\t'), NULL, 10);
    }
    free(status);
    return pid;
}

/* In seconds of the wall clock. */
static int64_t start_of(const struct code_access *access, int32_t pid)
{
    int err;
    char *stat = code_read_text(code_open(access, CODE_STAT, pid), MAX_STATUS_BYTES, &err);
    const char *field = stat ? strrchr(stat, ')') : NULL;
    struct timespec up;

    for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START; i++)
        field = strchr(field + 1, ' ');
    clock_gettime(CLOCK_BOOTTIME, &up);

    int64_t start = field ? time(NULL) - up.tv_sec + strtoll(field, NULL, 10) / sysconf(_SC_CLK_TCK)
                          : INT64_MAX;

    free(stat);
    return start;
}

/* Returns when the process started, in seconds, or INT64_MAX if its map cannot be found. */
static int64_t aim(struct code_request *request, const struct code_access *access,
                   const struct locator *locator)
{
    uint64_t inner_pid = innermost_pid(access, locator->tasks[0]);

    request->task = locator->tasks[0];
    if (inner_pid) {
        request->start = inner_pid;
        return start_of(access, locator->pid);
    }
    /* It has ended. Outside a container, a relative sees its map under the id that we know. */
    request->task = locator->tasks[1] ? locator->tasks[1] : getpid();
    return locator->started_wall_ns &&
                   innermost_pid(access, request->task) == (uint64_t)request->task
               ? locator->started_wall_ns / NS_PER_SECOND
               : INT64_MAX;
}

int perf_map_open(const struct code_access *access, const struct locator *locator,
                  struct file_stamp *stamp)
{
    struct code_request request = {CODE_PERF_MAP, .start = (uint64_t)locator->pid};
    int64_t start = access->is_live ? aim(&request, access, locator) : INT64_MIN;
    int fd = start < INT64_MAX ? code_open_path(access, &request, "%s", access->symfs) : -ESRCH;
    struct stat file;

    if (fd < 0)
        return fd;
    /* /tmp can keep the map of an earlier process that had the same id. */
    if (fstat(fd, &file) ||
        file.st_ctim.tv_sec < start - (access->is_live ? CLOCK_SLACK_SECONDS : 0)) {
        close(fd);
        return -ENOENT;
    }
    *stamp = (struct file_stamp){file.st_ino, (uint64_t)file.st_size,
                                 (uint64_t)file.st_ctim.tv_sec * NS_PER_SECOND +
                                     (uint64_t)file.st_ctim.tv_nsec};
    return fd;
}

/* Addresses are used again, so code that a later line overlaps is gone. */
static void drop_replaced(struct range_table *functions)
{
    struct range *ranges = functions->ranges;
    size_t kept = 0;

    /* The first byte of a name is cleared as its mark. */
    for (size_t i = 0; i < functions->count; i++) {
        char *name = (char *)ranges[i].value;

        for (size_t j = i + 1; j < functions->count && ranges[j].start < ranges[i].end; j++) {
            char *other = (char *)ranges[j].value;

            *(name < other ? name : other) = '\0';
            if (!*name && j - i >= MAX_OVERLAPS)
                break;
        }
        if (*name)
            ranges[kept++] = ranges[i];
    }
    functions->count = kept;
}

/* Lines are "START SIZE NAME". One without its end is still being written. */
void perf_map_parse(struct range_table *functions, char *text)
{
    for (char *line, *size_at, *name; (line = strsep(&text, "\n")) && text;) {
        uint64_t start = strtoull(line, &size_at, 16), size = strtoull(size_at, &name, 16);

        if (size_at == line || name == size_at || (*name != ' ' && *name != '\t'))
            continue;
        name += strspn(name, " \t");
        name[strcspn(name, "\r")] = '\0';
        if (*name && !range_table_add(functions, start, start + size, name))
            break;
    }
    /* What was left out may have replaced any of it. */
    if (functions->is_cut)
        functions->count = 0;
    range_table_sort(functions);
    drop_replaced(functions);
}

/* Of a long one, only the end is read. That loses names, but gives none that has been replaced. */
char *perf_map_read(struct range_table *functions, int fd, size_t limit)
{
    off_t size = lseek(fd, 0, SEEK_END), skipped = size > (off_t)limit ? size - (off_t)limit : 0;
    int err;

    lseek(fd, skipped, SEEK_SET);

    char *text = code_read_text(fd, 2 * limit, &err);

    if (text)
        perf_map_parse(functions, skipped ? strchrnul(text, '\n') : text);
    functions->is_cut |= skipped || !text;
    return text;
}
