#include <stdlib.h>

#include "agent/base/table.h"
#include "agent/commands/command.h"
#include "agent/commands/events/survey.h"
#include "agent/daemon/setup.h"

struct options {
    struct arguments arguments;
    struct config_flags config;
    const char *format;
};

static void print_encoding(const json_t *event)
{
    const json_t *part, *excluded;
    size_t i, j;

    json_array_foreach (json_object_get(event, "parts"), i, part) {
        printf("      %s%stype %" JSON_INTEGER_FORMAT
               ", config %s, config1 %s, config2 %s, CPUs %s",
               json_text_at(part, "pmu"), *json_text_at(part, "pmu") ? ": " : "",
               json_integer_value(json_object_get(part, "type")), json_text_at(part, "config"),
               json_text_at(part, "config1"), json_text_at(part, "config2"),
               json_text_at(part, "cpus"));
        json_array_foreach (json_object_get(part, "exclude"), j, excluded)
            printf("%s %s", j ? "" : ", without", json_string_value(excluded));
        putchar('\n');
    }
}

static void print_source(const json_t *source, bool with_encodings)
{
    const struct table table = {COLUMNS({"event", -40}, {"verdict", 0}), .start = "  "};
    const char *last_fix = "";
    const json_t *item;
    size_t i;

    printf("%s (%s)", json_text_at(source, "source"), json_text_at(source, "kind"));
    json_array_foreach (json_object_get(source, "terms"), i, item)
        printf("%s %s", i ? "," : "; terms:", json_string_value(item));
    putchar('\n');
    json_array_foreach (json_object_get(source, "events"), i, item) {
        const char *unit = json_text_at(item, "unit"), *measures = json_text_at(item, "measures");
        struct buffer words = {0}, row = {0};

        buffer_printf(&words, "%s%s%s%s%s%s",
                      json_is_true(json_object_get(item, "opens")) ? "opens" : "no: ",
                      json_text_at(item, "cause"), *unit ? "; in " : "", unit,
                      *measures ? "; " : "", measures);
        TABLE_ROW(&row, &table, json_text_at(item, "event"), buffer_text(&words));
        row.failed |= words.failed;
        command_print(&row);
        buffer_free(&words);
        if (with_encodings)
            print_encoding(item);
        if (*json_text_at(item, "fix") && strcmp(json_text_at(item, "reason"), "no_event") != 0)
            last_fix = json_text_at(item, "fix");
    }
    if (*last_fix)
        printf("  fix: %s\n", last_fix);
}

static int survey_listed(json_t **sources, const struct string_list *listed,
                         const struct platform *platform)
{
    json_t *events = json_array();
    int status = EXIT_SUCCESS;

    for (size_t i = 0; status == EXIT_SUCCESS && i < listed->count; i++) {
        struct event event;

        event_parse(&event, listed->items[i], platform->roots.sysfs);
        if (event.verdict == EVENT_WRONG)
            status = command_fail(EXIT_USAGE, "\"%s\": %s", listed->items[i], event.problem);
        events = json_push(events, survey_event(&event, platform));
        event_free(&event);
    }
    *sources =
        json_pack("[{ss ss so}]", "source", "arguments", "kind", "as typed", "events", events);
    return status;
}

static int list_events(const struct options *options, const struct platform *platform)
{
    json_t *sources = options->arguments.operands.count ? NULL : survey_machine(platform), *source;
    int status = options->arguments.operands.count
                     ? survey_listed(&sources, &options->arguments.operands, platform)
                     : EXIT_SUCCESS;
    size_t i;

    if (status == EXIT_SUCCESS && !sources)
        status = command_fail(EXIT_FAILURE, "out of memory");
    if (status == EXIT_SUCCESS && strcmp(options->format, "json") == 0)
        status = command_print_json(json_pack("{sO}", "sources", sources));
    else if (status == EXIT_SUCCESS)
        json_array_foreach (sources, i, source)
            print_source(source, options->arguments.operands.count);
    json_decref(sources);
    return status;
}

static int run_events(const void *given)
{
    const struct options *options = given;
    struct setup setup;
    int status = setup_begin(&setup, &options->config, SETUP_COMMAND);

    if (status == EXIT_SUCCESS)
        status = list_events(options, &setup.platform);
    setup_end(&setup);
    return status;
}

/* clang-format off */
const struct command events_command = {
    .name = "events",
    .operands = "[EVENT...]",
    .max_operands = SIZE_MAX,
    .summary = "List what this machine can count, or show how some events are encoded",
    .examples = (const struct example[]){
        {"All that this machine can count",
         "sudo ibs_exporter events"},
        {"How one event is encoded",
         "ibs_exporter events cycles:u"},
        {0}},
    .options_size = sizeof(struct options),
    .flags = (const struct flag[]){
        FLAG_FORMAT(format, "text|json"),
        FLAGS_ROOTS(config.roots),
        {0}},
    .run = run_events,
};
/* clang-format on */
