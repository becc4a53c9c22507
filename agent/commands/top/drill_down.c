#include "agent/commands/top/drill_down.h"

#include "agent/base/figures.h"
#include "agent/base/text.h"
#include "agent/render/ranking_text.h"

#define ASKED_ROWS 100

static json_t *rows_of(const struct drill *drill)
{
    return json_object_get(drill->top, "rows");
}

static bool go_in(struct drill *drill)
{
    json_t *row = json_array_get(rows_of(drill), drill->chosen[drill->level]);

    if (drill->shows_lines || drill->level == LEVEL_SYMBOLS ||
        (drill->level != LEVEL_NODES && !row))
        return false;
    json_decref(drill->rows[drill->level]);
    drill->rows[drill->level++] = json_incref(row);
    drill->chosen[drill->level] = 0;
    return true;
}

bool drill_lacks_rows_for(const struct drill *drill, enum press press)
{
    return drill->level != LEVEL_NODES && !drill->top &&
           (press == PRESS_IN || press == PRESS_UP || press == PRESS_DOWN);
}

bool drill_move(struct drill *drill, enum press press, size_t node_rows)
{
    size_t *chosen = &drill->chosen[drill->level];
    size_t count = drill->level == LEVEL_NODES ? node_rows : json_array_size(rows_of(drill));
    bool has_moved =
        press == PRESS_LINES || (press == PRESS_OUT && (drill->shows_lines || drill->level));

    if (press == PRESS_LINES || (press == PRESS_OUT && drill->shows_lines))
        drill->shows_lines = !drill->shows_lines;
    else if (has_moved)
        drill->level--;
    else if (press == PRESS_IN)
        has_moved = go_in(drill);
    if (has_moved) {
        drill_take_answer(drill, NULL, 0);
        return true;
    }
    if (drill->shows_lines || (press != PRESS_UP && press != PRESS_DOWN))
        return false;
    if (press == PRESS_UP)
        *chosen -= *chosen > 0;
    else
        *chosen += *chosen + 1 < count;
    return drill->level == LEVEL_NODES;
}

static enum rank_by by_of(const struct drill *drill)
{
    static const enum rank_by by_level[LEVEL_COUNT] = {BY_CGROUP, BY_CGROUP, BY_PROCESS, BY_SYMBOL};

    return drill->shows_lines ? BY_CACHELINE : by_level[drill->level];
}

void drill_add_question(const struct drill *drill, const char *sampler, struct buffer *out)
{
    buffer_printf(out, "&by=%s&limit=%d", rank_by_names[by_of(drill)], ASKED_ROWS);
    if (drill->cpu_node != ANY_NODE)
        buffer_printf(out, "&cpu_node=%d", drill->cpu_node);
    if (drill->level > LEVEL_PROCESSES)
        buffer_printf(out, "&pid=%.0f", json_number_at(drill->rows[LEVEL_PROCESSES], "pid"));
    if (drill->level > LEVEL_GROUPS)
        text_add_parameter(out, "group", json_text_at(drill->rows[LEVEL_GROUPS], "cgroup"));
    if (*sampler)
        text_add_parameter(out, "sampler", sampler);
}

/* The cursor stays on its row as the order changes. */
static size_t follow_cursor(const struct drill *drill, const json_t *top)
{
    static const char *const keys[] = {"cgroup", "pid", "symbol", "object"};
    size_t chosen = drill->chosen[drill->level], i;
    const json_t *rows = json_object_get(top, "rows"),
                 *before = json_array_get(rows_of(drill), chosen), *row;

    json_array_foreach (rows, i, row) {
        bool is_same = before != NULL;

        for (size_t k = 0; is_same && k < ARRAY_LENGTH(keys); k++)
            is_same = !json_object_get(row, keys[k]) ||
                      json_equal(json_object_get(row, keys[k]), json_object_get(before, keys[k]));
        if (is_same)
            return i;
    }
    return chosen < json_array_size(rows) ? chosen : 0;
}

void drill_take_answer(struct drill *drill, json_t *top, long status)
{
    if (top && drill->level != LEVEL_NODES && !drill->shows_lines)
        drill->chosen[drill->level] = follow_cursor(drill, top);
    json_decref(drill->top);
    drill->top = top;
    if (status != 403)
        drill->refusal = " The agent has not answered.";
    else if (by_of(drill) == BY_CGROUP)
        drill->refusal = " The agent does not count cgroups: set attribution.cgroups.enabled.";
    else
        drill->refusal =
            " Names of code need `sudo ibs_exporter top` on the host. Over the network, they need "
            "attribution.detail.enabled: true, and a password or a client certificate.";
}

static void draw_title(const struct drill *drill, const char *when, struct buffer *line)
{
    static const char *const titles[BY_COUNT] = {
        "Groups", "Processes", "Symbols", [BY_CACHELINE] = "Contended cache lines"};
    const json_t *group = drill->rows[LEVEL_GROUPS];

    buffer_printf(line, " %s, %s: ", titles[by_of(drill)], when);
    buffer_printf(line, drill->cpu_node == ANY_NODE ? "all nodes" : "node %d", drill->cpu_node);
    if (drill->level > LEVEL_GROUPS)
        buffer_printf(line, " › %s",
                      *json_text_at(group, "name")
                          ? json_text_at(group, "name")
                          : figure_last_part(json_text_at(group, "cgroup")));
    if (drill->level > LEVEL_PROCESSES)
        buffer_printf(line, " › %s", json_text_at(drill->rows[LEVEL_PROCESSES], "process"));
    screen_add_line(STYLE_PLAIN, buffer_text(line));
    line->size = 0;
}

/* What the title says already is left out. */
static void draw_row(const struct drill *drill, json_t *row, enum style style, struct buffer *line)
{
    json_t *own = json_copy(row), *access;
    size_t i;

    if (drill->level > LEVEL_GROUPS) {
        json_object_del(own, "cgroup");
        json_object_del(own, "name");
    }
    if (drill->level > LEVEL_PROCESSES)
        json_object_del(own, "process");
    ranking_add_columns(drill->top, row, line);
    buffer_add_text(line, " ");
    ranking_add_name(own, line);
    screen_add_line(style, buffer_text(line));
    json_array_foreach (json_object_get(row, "accesses"), i, access) {
        line->size = 0;
        buffer_add_text(line, "   ");
        ranking_add_access(access, line);
        screen_add_line(STYLE_QUIET, buffer_text(line));
    }
    line->size = 0;
    json_decref(own);
}

void drill_draw(const struct drill *drill, const char *when)
{
    bool has_cursor = drill->level != LEVEL_NODES && !drill->shows_lines;
    size_t chosen = has_cursor ? drill->chosen[drill->level] : 0;
    struct buffer line = {0};

    draw_title(drill, when, &line);
    if (json_array_size(rows_of(drill))) {
        ranking_add_columns(drill->top, NULL, &line);
        buffer_printf(&line, " %s", rank_by_names[by_of(drill)]);
        screen_add_line(STYLE_HEADING, buffer_text(&line));
        line.size = 0;
    } else {
        screen_add_wrapped(drill->top ? STYLE_QUIET : STYLE_WARNING,
                           drill->top ? " None was sampled." : drill->refusal);
    }

    size_t room = screen_lines_left() > 0 ? (size_t)screen_lines_left() : 1;

    for (size_t i = chosen < room ? 0 : chosen + 1 - room;
         i < json_array_size(rows_of(drill)) && screen_lines_left() > 0; i++)
        draw_row(drill, json_array_get(rows_of(drill), i),
                 has_cursor && i == chosen ? STYLE_CHOSEN : STYLE_PLAIN, &line);
    buffer_free(&line);
}

void drill_free(struct drill *drill)
{
    json_decref(drill->top);
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        json_decref(drill->rows[i]);
}
