/*
 * Frames, as one text that can be a name in a ranking. Each is a line, the innermost first:
 * "FUNCTION\tFILE\tLINE\n", of which only the first part must be there. In the source of an
 * address, each function was inlined into the next, and the last is "" for the row's own symbol.
 */
#pragma once

#include <stdbool.h>

#define FRAME_TEXT_SIZE 2304

/* Texts may be empty, and the line 0. */
struct frame_place {
    char function[FRAME_TEXT_SIZE], file[FRAME_TEXT_SIZE];
    unsigned line;
};

/* Takes the first off a text, which may be NULL. False if there is none. */
bool frames_next(const char **frames, struct frame_place *place);
