#include "collectors/symbols/reader/maps.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

FILE *maps_open(int fd)
{
    FILE *maps = fd < 0 ? NULL : fdopen(fd, "r");

    if (!maps && fd >= 0)
        close(fd);
    return maps;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH" */
static bool parse(char *rest, struct item *mapping)
{
    char *fields[5];

    for (size_t i = 0; i < 5; i++)
        fields[i] = strsep(&rest, " ");
    if (!fields[4] || !strchr(fields[0], '-') || !strchr(fields[3], ':'))
        return false;
    *mapping = (struct item){
        {strchr(fields[1], 'x') ? MAPPING_CODE : MAPPING_DATA, strtoull(fields[0], NULL, 16),
         strtoull(strchr(fields[0], '-') + 1, NULL, 16), strtoull(fields[2], NULL, 16),
         strtoull(fields[3], NULL, 16) | strtoull(strchr(fields[3], ':') + 1, NULL, 16) << 32,
         strtoull(fields[4], NULL, 10)},
        rest ? rest + strspn(rest, " ") : "",
        ""};
    return mapping->is.start < mapping->is.end;
}

bool maps_next(FILE *maps, struct maps_line *line)
{
    /* A path can be longer than a line here, and its rest must not pass for a mapping. */
    for (bool is_rest = false; fgets(line->bytes, sizeof(line->bytes), maps);) {
        char *end = strchr(line->bytes, '\n');

        if (end)
            *end = '\0';
        if (end && !is_rest && parse(line->bytes, &line->mapping))
            return true;
        is_rest = !end;
    }
    return false;
}
