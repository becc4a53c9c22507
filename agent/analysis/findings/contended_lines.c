/* Cores fight over a cache line: at different offsets (false sharing), or at the same one (true).
 */
#include <stdio.h>
#include <string.h>

#include "agent/analysis/findings/fixes.h"
#include "agent/base/figures.h"
#include "agent/model/frames.h"

#define LISTED_ACCESSES 8
#define WORDS_SIZE 256

static const char *obstacle(const struct examination *examination)
{
    return examination->has_detail
               ? NULL
               : "the names of code and data are not held, or not for this client";
}

/* The heaviest access at another offset than `taken`: a write, if there is one. Or NULL. */
static const struct topk_row *heaviest_access(const struct cache_lines *lines,
                                              const struct topk_row *line, int taken)
{
    const struct topk_row *read = NULL;

    for (size_t i = 0; i < lines->accesses.rows->count; i++) {
        const struct topk_row *access = &lines->accesses.rows->rows[i];

        if (access->key.offset == taken || !cache_lines_is_access_to(lines, access, line))
            continue;
        if (access->key.op == OP_STORE)
            return access;
        read = read ? read : access;
    }
    return read;
}

struct words_for {
    char data[WORDS_SIZE], code[WORDS_SIZE]; /* the second is "" or starts with " at " */
};

static struct words_for words_for(const struct examination *examination,
                                  const struct topk_row *access)
{
    const struct ranking *accesses = &examination->lines.accesses;
    const char *data = ranking_name(accesses, access, KEY_DATA),
               *mapping = ranking_name(accesses, access, KEY_MAPPING);
    const char *source = ranking_name(accesses, access, KEY_SOURCE),
               *symbol = ranking_name(accesses, access, KEY_SYMBOL);
    struct words_for words = {0};
    struct frame_place frame;

    if (examination->may_name_code && mapping && strcmp(data, mapping) != 0)
        snprintf(words.data, sizeof(words.data), "%.200s (+%u)", data, access->key.offset);
    else
        snprintf(words.data, sizeof(words.data), "the field at +%u", access->key.offset);
    if (examination->may_name_code && frames_next(&source, &frame))
        snprintf(words.code, sizeof(words.code), " at %.200s:%u", figure_last_part(frame.file),
                 frame.line);
    else if (examination->may_name_code && strcmp(symbol, NAME_UNKNOWN) != 0)
        snprintf(words.code, sizeof(words.code), " in %.200s", symbol);
    return words;
}

static json_t *access_json(const struct ranking *accesses, const struct topk_row *access)
{
    const char *source = ranking_name(accesses, access, KEY_SOURCE);
    struct frame_place frame;
    json_t *json = json_pack("{si ss sI so so so}", "offset", access->key.offset, "access",
                             access->key.op == OP_STORE ? "write" : "read", "samples",
                             (json_int_t)row_figures_of(access).samples, "data",
                             json_text(ranking_name(accesses, access, KEY_DATA)), "symbol",
                             json_text(ranking_name(accesses, access, KEY_SYMBOL)), "object",
                             json_text(ranking_name(accesses, access, KEY_OBJECT)));

    return frames_next(&source, &frame)
               ? json_put(json_put(json, "source_file", json_text(frame.file)), "source_line",
                          json_integer(frame.line))
               : json;
}

static void add_evidence(const struct examination *examination, const struct contention *contention,
                         struct finding *finding)
{
    const struct cache_lines *lines = &examination->lines;

    finding_note(finding, "lines", (double)contention->line_count);
    if (contention->line_count > 1)
        finding_say(finding, "It has %zu more such line%s, which `report --by=cacheline` lists.",
                    contention->line_count - 1, contention->line_count > 2 ? "s" : "");
    if (!examination->may_name_code) {
        finding_say(finding, "The names of the code and the data are withheld; run `ibs_exporter "
                             "explain` on the host.");
        return;
    }

    json_t *list = json_array();

    for (size_t i = 0; i < lines->accesses.rows->count && json_array_size(list) < LISTED_ACCESSES;
         i++)
        if (cache_lines_is_access_to(lines, &lines->accesses.rows->rows[i], contention->line))
            list = json_push(list, access_json(&lines->accesses, &lines->accesses.rows->rows[i]));
    finding->evidence = json_put(finding->evidence, "accesses", list);
}

static const char *verb_for(const struct topk_row *access)
{
    return access->key.op == OP_STORE ? "written" : "read";
}

static enum outcome judge_false(const struct examination *examination,
                                const struct workload *workload, struct finding *finding)
{
    const struct contention *contention = &workload->false_sharing;

    finding->saving = contention->saving;
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;

    const struct topk_row *first = heaviest_access(&examination->lines, contention->line, -1);
    const struct topk_row *second =
        heaviest_access(&examination->lines, contention->line, first->key.offset);

    if (!second)
        return OUTCOME_NOTHING;

    struct words_for one = words_for(examination, first), other = words_for(examination, second);

    finding_say(finding,
                "False sharing in %s: %s and %s share a cache line. The first is %s%s, and the "
                "second is %s by another core%s.",
                workload->name, one.data, other.data, verb_for(first), one.code, verb_for(second),
                other.code);
    finding_say(finding, "A core can hold a line for writing only alone, so each write takes it "
                         "from the others, though they want different bytes.");
    add_evidence(examination, contention, finding);
    fix_add(finding, NULL,
            "Give %s and %s a cache line each: align them to 64 bytes (alignas(64) in C and C++, "
            "#[repr(align(64))] in Rust, @Contended in Java), or keep a copy for each thread.",
            one.data, other.data);
    return OUTCOME_FOUND;
}

static enum outcome judge_true(const struct examination *examination,
                               const struct workload *workload, struct finding *finding)
{
    const struct contention *contention = &workload->true_sharing;

    finding->saving = contention->saving;
    if (!saving_matters(&finding->saving, workload))
        return OUTCOME_NOTHING;

    const struct topk_row *access = heaviest_access(&examination->lines, contention->line, -1);
    struct words_for words = words_for(examination, access);

    finding_say(finding,
                "Contention in %s: several cores use %s of one cache line, and it is %s%s.",
                workload->name, words.data, verb_for(access), words.code);
    finding_say(finding, "They want the same bytes, as with a lock or a shared counter, so each "
                         "write takes the line from all the others.");
    add_evidence(examination, contention, finding);
    fix_add(finding, NULL,
            "Write %s less often: keep a copy for each thread and add them up when they are read, "
            "batch the updates, or split the lock. Padding will not help.",
            words.data);
    return OUTCOME_FOUND;
}

const struct rule false_sharing_rule = {"false_sharing", "false sharing", obstacle, judge_false};
const struct rule true_sharing_rule = {"true_sharing", "contended locks and counters", obstacle,
                                       judge_true};
