/* The terminal, through ncurses: lines from the top down, and keys. */
#pragma once

#include <stdbool.h>

enum style {
    STYLE_PLAIN,
    STYLE_QUIET,
    STYLE_HEADING,
    STYLE_BAR,
    STYLE_CHOSEN,
    STYLE_WARNING
};

enum press {
    PRESS_NONE,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_IN,
    PRESS_OUT,
    PRESS_LINES,
    PRESS_FINDINGS,
    PRESS_EARLIER,
    PRESS_LATER,
    PRESS_HOUR_EARLIER,
    PRESS_HOUR_LATER,
    PRESS_NOW,
    PRESS_QUIT,
    PRESS_OTHER /* such as a resize */
};

#define SCREEN_LIBRARY "libncursesw.so.6"

/* The agent itself draws nothing, so it does not link the library. Call this first. */
bool screen_load_library(void);
/* False if the terminal is of no known kind. */
bool screen_open(void);
void screen_close(void);
enum press screen_wait_for_key(int milliseconds);

void screen_begin(void);
/* The last line is kept for the footer. */
int screen_lines_left(void);
/* The text is made printable, and cut at the edge. */
void screen_add_line(enum style style, const char *text);
/* The same, broken at spaces. */
void screen_add_wrapped(enum style style, const char *text);
void screen_end(const char *footer);
