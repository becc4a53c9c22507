#include "agent/model/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *take_field(const char *text, char field[FRAME_TEXT_SIZE])
{
    size_t length = strcspn(text, "\t\n");

    snprintf(field, FRAME_TEXT_SIZE, "%.*s", (int)length, text);
    return text + length + (text[length] == '\t');
}

bool frames_next(const char **frames, struct frame_place *place)
{
    if (!*frames || !**frames)
        return false;

    const char *rest = take_field(take_field(*frames, place->function), place->file);

    place->line = *rest >= '0' && *rest <= '9' ? (unsigned)strtoul(rest, NULL, 10) : 0;
    rest = strchrnul(rest, '\n');
    *frames = rest + (*rest == '\n');
    return true;
}
