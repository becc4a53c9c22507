#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS
#include "agent/commands/top/screen.h"

#include <curses.h>
#include <stdlib.h>
#include <wchar.h>

#include "agent/base/text.h"
#include "collectors/base/library.h"
#include "collectors/base/macros.h"

#define LINE_SIZE 2048
#define ESCAPE 27
#define ESCAPE_DELAY_MS 50

enum {
    PAIR_BAR = 1,
    PAIR_HEADING,
    PAIR_WARNING
};

static struct {
    __typeof__(newterm) *newterm;
    __typeof__(cbreak) *cbreak;
    __typeof__(noecho) *noecho;
    __typeof__(curs_set) *curs_set;
    __typeof__(keypad) *keypad;
    __typeof__(set_escdelay) *set_escdelay;
    __typeof__(start_color) *start_color;
    __typeof__(use_default_colors) *use_default_colors;
    __typeof__(init_pair) *init_pair;
    __typeof__(endwin) *endwin;
    __typeof__(delscreen) *delscreen;
    __typeof__(timeout) *timeout;
    __typeof__(getch) *getch;
    __typeof__(erase) *erase;
    __typeof__(mvaddnwstr) *mvaddnwstr;
    __typeof__(mvchgat) *mvchgat;
    __typeof__(refresh) *refresh;
    WINDOW **window;
    int *lines, *columns;
} curses;

static SCREEN *terminal;
static int next_line;

bool screen_load_library(void)
{
    const struct library_function functions[] = {
        {"newterm", &curses.newterm},
        {"cbreak", &curses.cbreak},
        {"noecho", &curses.noecho},
        {"curs_set", &curses.curs_set},
        {"keypad", &curses.keypad},
        {"set_escdelay", &curses.set_escdelay},
        {"start_color", &curses.start_color},
        {"use_default_colors", &curses.use_default_colors},
        {"init_pair", &curses.init_pair},
        {"endwin", &curses.endwin},
        {"delscreen", &curses.delscreen},
        {"timeout", &curses.timeout},
        {"getch", &curses.getch},
        {"erase", &curses.erase},
        {"mvaddnwstr", &curses.mvaddnwstr},
        {"mvchgat", &curses.mvchgat},
        {"refresh", &curses.refresh},
        {"stdscr", &curses.window},
        {"LINES", &curses.lines},
        {"COLS", &curses.columns},
    };

    return library_load(SCREEN_LIBRARY, functions, ARRAY_LENGTH(functions));
}

bool screen_open(void)
{
    terminal = curses.newterm(NULL, stdout, stdin);
    if (!terminal)
        return false;
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.keypad(*curses.window, true);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    if (!getenv("NO_COLOR") && curses.start_color() == OK && curses.use_default_colors() == OK) {
        curses.init_pair(PAIR_BAR, COLOR_WHITE, COLOR_BLUE);
        curses.init_pair(PAIR_HEADING, COLOR_CYAN, -1);
        curses.init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
    }
    return true;
}

void screen_close(void)
{
    curses.endwin();
    curses.delscreen(terminal);
}

enum press screen_wait_for_key(int milliseconds)
{
    static const struct {
        int key;
        enum press press;
    } keys[] = {
        {ERR, PRESS_NONE},          {KEY_UP, PRESS_UP},        {'k', PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},     {'j', PRESS_DOWN},         {'\n', PRESS_IN},
        {KEY_ENTER, PRESS_IN},      {KEY_RIGHT, PRESS_IN},     {KEY_LEFT, PRESS_OUT},
        {KEY_BACKSPACE, PRESS_OUT}, {ESCAPE, PRESS_OUT},       {'c', PRESS_LINES},
        {'q', PRESS_QUIT},          {'f', PRESS_FINDINGS},     {'[', PRESS_EARLIER},
        {']', PRESS_LATER},         {'{', PRESS_HOUR_EARLIER}, {'}', PRESS_HOUR_LATER},
        {'n', PRESS_NOW},
    };

    curses.timeout(milliseconds);

    int key = curses.getch();

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (keys[i].key == key)
            return keys[i].press;
    return PRESS_OTHER;
}

void screen_begin(void)
{
    curses.erase();
    next_line = 0;
}

int screen_lines_left(void)
{
    return *curses.lines - 1 - next_line;
}

static void draw(int line, enum style style, const char *text)
{
    static const struct {
        attr_t attributes;
        short pair;
    } looks[] = {
        [STYLE_PLAIN] = {A_NORMAL, 0},
        [STYLE_QUIET] = {A_DIM, 0},
        [STYLE_HEADING] = {A_BOLD, PAIR_HEADING},
        [STYLE_BAR] = {A_BOLD, PAIR_BAR},
        [STYLE_CHOSEN] = {A_REVERSE, 0},
        [STYLE_WARNING] = {A_NORMAL, PAIR_WARNING},
    };
    char printable[LINE_SIZE];
    wchar_t wide[LINE_SIZE] = {0};
    int length = 0;

    text_copy_printable(printable, sizeof(printable), text);
    mbstowcs(wide, printable, LINE_SIZE - 1);
    for (int width = 0; wide[length] && (width += wcwidth(wide[length])) <= *curses.columns;)
        length++;
    if (wide[length] && length)
        wide[length - 1] = L'…';
    curses.mvaddnwstr(line, 0, wide, length);
    curses.mvchgat(line, 0, -1, looks[style].attributes, looks[style].pair, NULL);
}

void screen_add_line(enum style style, const char *text)
{
    if (screen_lines_left() > 0)
        draw(next_line++, style, text);
}

void screen_add_wrapped(enum style style, const char *text)
{
    size_t room = *curses.columns < LINE_SIZE ? (size_t)*curses.columns : LINE_SIZE - 1;
    char line[LINE_SIZE];

    for (const char *indent = ""; *text && screen_lines_left() > 0; indent = "  ") {
        size_t length = strlen(text);
        const char *space =
            length + strlen(indent) > room && room > 2 ? memrchr(text + 1, ' ', room - 2) : NULL;

        length = space ? (size_t)(space - text) : length;
        snprintf(line, sizeof(line), "%s%.*s", indent, (int)length, text);
        screen_add_line(style, line);
        text += length;
    }
}

void screen_end(const char *footer)
{
    draw(*curses.lines - 1, STYLE_BAR, footer);
    curses.refresh();
}
