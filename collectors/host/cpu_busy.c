#include "collectors/host/cpu_busy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collectors/base/macros.h"
#include "collectors/host/files.h"

/* The first three columns are user, nice and system time. */
#define BUSY_COLUMNS 3

static void take_line(struct cpu_busy *busy, char *line, uint64_t tick_ns)
{
    uint64_t ticks = 0;
    uint32_t cpu;

    if (!file_name_number(strsep(&line, " "), "cpu", &cpu) || !line || cpu >= busy->count)
        return;
    for (int column = 0; column < BUSY_COLUMNS; column++)
        ticks += strtoull(line, &line, 10);
    busy->ns[cpu] = ticks * tick_ns;
}

void cpu_busy_read(struct cpu_busy *busy, const char *procfs, uint32_t count)
{
    cpu_busy_free(busy);
    busy->ns = reallocarray(NULL, count + 1, sizeof(*busy->ns));
    if (!busy->ns)
        return;
    busy->count = count;
    memset(busy->ns, 0xff, count * sizeof(*busy->ns));

    FILE *file = file_open("%s/stat", procfs);
    uint64_t tick_ns = (uint64_t)(NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    char *line = NULL;
    size_t capacity = 0;

    if (!file)
        return;
    while (getline(&line, &capacity, file) > 0 && strncmp(line, "cpu", 3) == 0)
        take_line(busy, line, tick_ns);
    free(line);
    fclose(file);
}

bool cpu_busy_get(const struct cpu_busy *busy, uint32_t cpu, uint64_t *ns)
{
    if (cpu >= busy->count || busy->ns[cpu] == UINT64_MAX)
        return false;
    *ns = busy->ns[cpu];
    return true;
}

void cpu_busy_free(struct cpu_busy *busy)
{
    free(busy->ns);
    *busy = (struct cpu_busy){0};
}
