#include "agent/analysis/sharing.h"

/* Less than this is taken for a stray access, as when another thread sets a counter up. */
#define LEAST_SHARE 0.05

const char *const sharing_names[SHARING_COUNT] = {[SHARING_UNKNOWN] = "unknown",
                                                  [SHARING_FALSE] = "false",
                                                  [SHARING_TRUE] = "true",
                                                  [SHARING_MIXED] = "mixed"};

/* The accesses at one offset. */
struct use {
    double samples;
    struct thread_vote all, writers;
    bool is_written;
};

static double samples_of_others(const struct use *use)
{
    return (use->samples - use->all.lead) / 2;
}

static bool has_several_threads(const struct use *use)
{
    return samples_of_others(use) >= LEAST_SHARE * use->samples;
}

/* Some other offset is written by a thread that is not the only user of this one. */
static bool suffers_from_neighbour(const struct use uses[CACHE_LINE_BYTES], const struct use *use)
{
    for (const struct use *other = uses; other < uses + CACHE_LINE_BYTES; other++)
        if (other != use && other->is_written &&
            (has_several_threads(use) || has_several_threads(other) ||
             other->writers.thread != use->all.thread))
            return true;
    return false;
}

static double gather(const struct cache_lines *lines, const struct topk_row *line,
                     struct use uses[CACHE_LINE_BYTES])
{
    const struct topk *accesses = lines->accesses.rows;
    double total = 0;

    for (size_t i = 0; i < accesses->count; i++) {
        const struct topk_row *row = &accesses->rows[i];

        if (!cache_lines_is_access_to(lines, row, line))
            continue;

        struct use *use = &uses[row->key.offset];
        double samples = (double)row_figures_of(row).samples;

        total += samples;
        use->samples += samples;
        thread_vote_add(&use->all, row->threads);
        if (row->key.op == OP_STORE) {
            use->is_written = true;
            thread_vote_add(&use->writers, row->threads);
        }
    }
    return total;
}

enum sharing sharing_of(const struct cache_lines *lines, const struct topk_row *line)
{
    struct use uses[CACHE_LINE_BYTES] = {0};
    double total = gather(lines, line, uses);
    bool is_false = false, is_rarely_true = false;
    unsigned shared = 0;

    for (const struct use *use = uses; use < uses + CACHE_LINE_BYTES; use++) {
        if (use->samples < 1 || use->samples < LEAST_SHARE * total)
            continue;
        if (use->is_written && has_several_threads(use))
            shared++;
        else
            is_false |= suffers_from_neighbour(uses, use);
        /* A flag that one thread seldom sets, and another polls. */
        is_rarely_true |= use->is_written && use->writers.thread != use->all.thread;
    }
    /* Two offsets that several threads write may each have one owner at a time. */
    if (is_false || shared > 1)
        return shared ? SHARING_MIXED : SHARING_FALSE;
    return shared || is_rarely_true ? SHARING_TRUE : SHARING_UNKNOWN;
}
