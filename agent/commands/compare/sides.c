#include "agent/commands/compare/sides.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"
#include "agent/commands/command.h"
#include "agent/render/provenance.h"
#include "config/units.h"

int sides_parse(struct sides *sides, const struct compare_options *options, unsigned subject,
                uint64_t usual_limit)
{
    const char *limit = options->ranking.limit;
    int64_t now_wall_ns = clock_now().wall_ns;
    struct buffer problem = {0};

    if (limit && (!quantity_count.parse(limit, &usual_limit) || !usual_limit))
        return command_fail(EXIT_USAGE, "--limit: expected a number above 0, not \"%s\"", limit);

    int status = question_parse(&sides->after.question, subject, true, &options->ranking.selection,
                                now_wall_ns, &problem) &&
                         baseline_parse(&sides->baseline, &options->baseline, now_wall_ns, &problem)
                     ? EXIT_SUCCESS
                     : command_fail(EXIT_USAGE, "--%s", buffer_text(&problem));

    buffer_free(&problem);
    sides->after.question.query.limit = usual_limit;
    sides->before.question = sides->after.question;
    sides->before.question.is_baseline = true;
    sides->comparison =
        (struct comparison){&sides->before, &sides->after,
                            .is_baseline_given = sides->baseline.is_given, .may_name_code = true};
    return status;
}

static struct ranking_request request_for(const struct question *question)
{
    return (struct ranking_request){RANKING_JSON, *question, question_needs(question).tables};
}

static bool is_pipe(const char *operand)
{
    struct stat status;

    return strcmp(operand, "-") == 0 ||
           (stat(operand, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Opening a URL overwrites its password, so the second report gets copies of the operands. */
static int open_both(struct report reports[SIDE_COUNT], const struct source_options *options,
                     const struct string_list *operands, struct string_list *copies, char *baseline,
                     bool wants_baseline)
{
    copies->items = calloc(operands->count + 1, sizeof(char *));
    for (; copies->items && copies->count < operands->count; copies->count++)
        if (!(copies->items[copies->count] = strdup(operands->items[copies->count])))
            break;
    if (!copies->items || copies->count < operands->count)
        return command_fail(EXIT_FAILURE, "out of memory");

    int status = sources_open(&reports[AFTER], options, operands->items, operands->count);

    if (status == EXIT_SUCCESS && wants_baseline)
        status = sources_open(&reports[BEFORE], options, baseline ? &baseline : copies->items,
                              baseline ? 1 : copies->count);
    return status == EXIT_SUCCESS ? sources_drop_privileges() : status;
}

static bool read_side(struct sides *sides, unsigned side, struct report *report)
{
    struct gathered *gathered = side == BEFORE ? &sides->before : &sides->after;

    report->ranking.question = gathered->question;
    if (!report_read(report))
        return false;
    *gathered = (struct gathered){report->ranking.question, report->summary, report->slices,
                                  .is_there = true};
    report->summary = (struct summary){0};
    report->slices.count = 0;
    if (report->file_count > 1 || report->is_of_this_host)
        return true;
    sides->sources[side] = strdup(report->files->path);
    return sides->sources[side] || command_fail(false, "out of memory");
}

static bool has_recording(const struct report *report)
{
    for (size_t i = 0; i < report->file_count; i++)
        if (report->files[i].kind == SOURCE_IS_FILE &&
            report->files[i].recording.format != RECORDING_OTHER)
            return true;
    return false;
}

static int read_both(struct sides *sides, struct report reports[SIDE_COUNT], bool has_own_source)
{
    const struct question selected = sides->after.question;

    if (!read_side(sides, AFTER, &reports[AFTER]))
        return EXIT_FAILURE;
    if (!reports[BEFORE].files || sides->after.summary.notes.matches_nothing ||
        (!has_own_source && !sides->baseline.is_given && has_recording(&reports[AFTER])))
        return EXIT_SUCCESS;
    if (!baseline_question(&sides->before.question, &sides->baseline, &selected,
                           &sides->after.summary, !has_own_source))
        return sides->baseline.is_given
                   ? command_fail(
                         EXIT_FAILURE,
                         "--baseline.offset: a recording has no time of day, so select a part that "
                         "begins at least that late, such as --start=+60s --end=+120s")
                   : EXIT_SUCCESS;
    reports[BEFORE].is_quiet = !has_own_source;
    return read_side(sides, BEFORE, &reports[BEFORE]) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int sides_read(struct sides *sides, const struct compare_options *options,
               const struct string_list *operands, char *baseline)
{
    struct report reports[SIDE_COUNT] = {
        {.ranking = request_for(&sides->before.question), .readers = SYMBOL_READERS_STOPPED},
        {.ranking = request_for(&sides->after.question), .readers = SYMBOL_READERS_STOPPED}};
    struct string_list copies = {0};
    bool has_pipe = false;

    for (size_t i = 0; i < operands->count; i++)
        has_pipe |= is_pipe(operands->items[i]);
    if (has_pipe &&
        (baseline ? strcmp(baseline, operands->items[0]) == 0 : sides->baseline.is_given))
        return command_fail(EXIT_USAGE,
                            "a pipe cannot be read for both sides; save it to a file first");
    sides->comparison.is_of_one_source = !baseline;

    int status = sources_check_usage(&options->sources, operands->count);

    if (status == EXIT_SUCCESS)
        status = open_both(reports, &options->sources, operands, &copies, baseline,
                           baseline || !has_pipe);
    if (status == EXIT_SUCCESS)
        status = read_both(sides, reports, baseline != NULL);
    /* The later helpers hold copies of the earlier ones' sockets, so they must end first. */
    sources_close(&reports[BEFORE]);
    sources_close(&reports[AFTER]);
    while (copies.count)
        free(copies.items[--copies.count]);
    free(copies.items);
    return status;
}

static json_t *add_source(json_t *side, const char *source)
{
    return source && json_is_object(side) ? json_put(side, "source", json_text(source)) : side;
}

int sides_print(const struct sides *sides, json_t *answer, const char *format,
                void (*write_text)(const json_t *answer, struct buffer *out))
{
    struct buffer out = {0};
    int status = EXIT_SUCCESS;

    answer = add_source(answer, sides->sources[AFTER]);
    answer = json_put(
        answer, "baseline",
        add_source(json_incref(json_object_get(answer, "baseline")), sides->sources[BEFORE]));
    if (!answer)
        return command_fail(EXIT_FAILURE, "out of memory");
    if (sides->comparison.has_no_answer) {
        provenance_write_warnings(answer, "ibs_exporter: ", &out);
        fputs(buffer_text(&out), stderr);
        buffer_free(&out);
    }
    if (strcmp(format, "json") == 0) {
        status = command_print_json(json_incref(answer));
    } else if (!sides->comparison.has_no_answer) {
        write_text(answer, &out);
        status = command_print(&out);
    }
    json_decref(answer);
    return sides->comparison.has_no_answer ? EXIT_FAILURE : status;
}

void sides_free(struct sides *sides)
{
    gathered_free(&sides->before);
    gathered_free(&sides->after);
    free(sides->sources[BEFORE]);
    free(sides->sources[AFTER]);
}
