#include "agent/base/log.h"

#include "agent/base/clock.h"
#include "agent/base/json.h"
#include "agent/base/log_queue.h"
#include "agent/base/text.h"

/* Longer values are cut, so that a line always fits in the queue. */
#define LONGEST_VALUE 2048

static const char *const level_names[] = {"debug", "info", "warn", "error"};

static enum log_level threshold = LOG_INFO;
static bool as_json;

void log_configure(const char *level_name, const char *format_name)
{
    for (unsigned level = LOG_DEBUG; level <= LOG_ERROR; level++)
        if (strcmp(level_name, level_names[level]) == 0)
            threshold = level;
    as_json = strcmp(format_name, "json") == 0;
}

static void add_field(struct buffer *line, const char *key, const char *value)
{
    char cut[LONGEST_VALUE];

    snprintf(cut, sizeof(cut), "%s", value);

    json_t *string = json_text(cut);
    char *quoted = json_dumps(string, JSON_ENCODE_ANY);

    if (!quoted)
        line->failed = true;
    else if (as_json)
        buffer_printf(line, "%s\"%s\":%s", line->size ? "," : "{", key, quoted);
    else
        buffer_printf(line, "%s%s=%s", line->size ? " " : "", key,
                      strpbrk(quoted, " =\\") ? quoted : cut);
    free(quoted);
    json_decref(string);
}

void log_write(enum log_level level, const char *const *fields)
{
    struct buffer line = {0};
    const char *message = fields[1];
    char now[CLOCK_TEXT_SIZE], bare[256];

    if (level < threshold)
        return;
    add_field(&line, "time", clock_format(clock_now().wall_ns, now));
    add_field(&line, "level", level_names[level]);
    for (; fields[0]; fields += 2)
        if (fields[1] && *fields[1])
            add_field(&line, fields[0], fields[1]);
    buffer_add_text(&line, as_json ? "}\n" : "\n");
    /* The message is our own text, so it needs no escaping. */
    if (line.failed)
        snprintf(bare, sizeof(bare),
                 as_json ? "{\"level\":\"%s\",\"msg\":\"%.200s\"}\n" : "level=%s msg=\"%.200s\"\n",
                 level_names[level], message);
    log_queue_add(line.failed ? bare : buffer_text(&line));
    buffer_free(&line);
}
