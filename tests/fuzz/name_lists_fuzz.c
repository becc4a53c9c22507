/* One text as a perf map, as the kernel's symbols, as a process's maps, and as frames. */
#include "agent/model/frames.h"
#include "collectors/symbols/reader/kallsyms.h"
#include "collectors/symbols/reader/maps.h"
#include "collectors/symbols/reader/perf_map.h"
#include "tests/fuzz/target.h"

static void take(char *text)
{
    struct range_table generated = {0}, kernel = {0};
    char *copy = strdup(text);
    FILE *maps = *text ? fmemopen(text, strlen(text), "r") : NULL;
    const char *frames = text;
    struct frame_place frame;
    struct maps_line line;

    while (frames_next(&frames, &frame))
        continue;
    while (maps && maps_next(maps, &line))
        continue;
    if (maps)
        fclose(maps);
    perf_map_parse(&generated, text);
    for (size_t i = 1; i < generated.count; i++)
        if (generated.ranges[i - 1].end > generated.ranges[i].start)
            abort();
    kallsyms_parse(&kernel, copy, 0);
    for (size_t i = 0; i < kernel.count; i++)
        if (*kallsyms_module(&kernel.ranges[i]) != '[')
            abort();
    range_table_free(&generated);
    range_table_free(&kernel);
    free(copy);
}

FUZZ_TEXT(take)
