#include "agent/analysis/diff_rows.h"

#include <stdlib.h>
#include <string.h>

#include "agent/base/buffer.h"
#include "agent/base/figures.h"
#include "agent/model/frames.h"

/*
 * A canary is another group than its baseline, and a rebuild may have another file name. So these
 * tell rows apart only where both sides have them.
 */
#define CONTEXT_NAMES (BIT(KEY_GROUP) | BIT(KEY_PROCESS) | BIT(KEY_OBJECT) | BIT(KEY_MAPPING))
#define UNMATCHED_NAMES (BIT(KEY_HOST) | BIT(KEY_BUILD_ID) | BIT(KEY_CAVEAT) | BIT(KEY_TITLE))
#define ON_BOTH_SIDES (BIT(BEFORE) | BIT(AFTER))

struct matcher {
    struct diff *diff;
    unsigned context_names;
    struct map contexts; /* of the sides that have each, as bits */
    struct buffer key;
};

/* Code with no name is "FILE+0xOFFSET", and a rebuild moves every offset. */
static void add_without_offsets(struct buffer *out, const char *text)
{
    for (const char *offset; (offset = strstr(text, "+0x"));
         text = offset + 3 + strspn(offset + 3, "0123456789abcdef")) {
        buffer_add(out, text, (size_t)(offset - text));
        buffer_add_text(out, "+?");
    }
    buffer_add_text(out, text);
}

/* Each build may have its sources in another folder. */
static void add_source(struct buffer *out, const char *frames)
{
    for (struct frame_place frame; frames_next(&frames, &frame);)
        buffer_printf(out, "%s\t%s\t%u\n", frame.function, figure_last_part(frame.file),
                      frame.line);
}

static void add_name(struct buffer *out, const struct ranking *ranking, const struct topk_row *row,
                     enum key_name name)
{
    const char *text = ranking_name(
        ranking, row, name == KEY_GROUP && row->key.names[KEY_TITLE] ? KEY_TITLE : name);

    if (name == KEY_SYMBOL || name == KEY_CALLERS)
        add_without_offsets(out, text);
    else if (name == KEY_SOURCE)
        add_source(out, text);
    else
        buffer_add_text(out, name == KEY_OBJECT || name == KEY_MAPPING || name == KEY_DATA
                                 ? figure_last_part(text)
                                 : text);
}

/* Appends it to the key, and gives the sides that have it as a context. NULL if there is no memory.
 */
static unsigned *add_context(struct matcher *matcher, const struct ranking *ranking,
                             const struct topk_row *row, enum key_name name)
{
    struct buffer *key = &matcher->key;
    size_t start = key->size;

    buffer_add(key, &(char){(char)('A' + name)}, 1);
    add_name(key, ranking, row, name);
    return key->failed ? NULL
                       : map_insert(&matcher->contexts, key->bytes + start, key->size - start,
                                    sizeof(unsigned));
}

static bool note_contexts(struct matcher *matcher, const struct ranking *ranking, unsigned side)
{
    for (size_t i = 0; i < ranking->rows->count; i++) {
        for (unsigned name = 0; name < KEY_NAME_COUNT; name++) {
            if (!(matcher->context_names & BIT(name)) || !ranking->rows->rows[i].key.names[name])
                continue;
            matcher->key.size = 0;

            unsigned *sides = add_context(matcher, ranking, &ranking->rows->rows[i], name);

            if (!sides)
                return false;
            *sides |= BIT(side);
        }
    }
    return true;
}

static bool make_key(struct matcher *matcher, const struct ranking *ranking,
                     const struct topk_row *row)
{
    struct buffer *key = &matcher->key;

    key->size = 0;
    for (unsigned name = 0; name < KEY_NAME_COUNT; name++) {
        size_t start = key->size;

        if (row->key.names[name] && (matcher->context_names & BIT(name))) {
            const unsigned *sides = add_context(matcher, ranking, row, name);

            key->failed |= !sides;
            key->size = sides && *sides == ON_BOTH_SIDES ? key->size : start;
        } else if (row->key.names[name] && !(UNMATCHED_NAMES & BIT(name))) {
            add_name(key, ranking, row, name);
        }
        buffer_add(key, "", 1);
    }
    return !key->failed;
}

static char *shown_name(const struct ranking *ranking, const struct topk_row *row,
                        enum key_name name)
{
    struct buffer text = {0};

    if (name == KEY_SYMBOL || name == KEY_CALLERS)
        add_without_offsets(&text, ranking_name(ranking, row, name));
    else
        buffer_add_text(&text, ranking_name(ranking, row, name));

    char *copy = text.failed ? NULL : strdup(buffer_text(&text));

    buffer_free(&text);
    return copy;
}

/* The names are those of the later side, where that has the row. */
static bool take_names(struct diff_row *match, const struct ranking *ranking,
                       const struct topk_row *row, unsigned side)
{
    bool is_first = match->sums[side].weight <= 0;

    for (unsigned name = 0; name < KEY_NAME_COUNT; name++) {
        const char *text =
            name == KEY_HOST || name == KEY_CAVEAT ? NULL : ranking_name(ranking, row, name);
        bool may_differ = BIT(name) & (CONTEXT_NAMES | UNMATCHED_NAMES);

        if (is_first || (may_differ && match->names[name] &&
                         (!text || strcmp(text, match->names[name]) != 0))) {
            free(match->names[name]);
            match->names[name] = is_first && text ? shown_name(ranking, row, name) : NULL;
            if (is_first && text && !match->names[name])
                return false;
        }
    }
    return true;
}

static bool match_side(struct matcher *matcher, const struct ranking *ranking, unsigned side)
{
    for (size_t i = 0; i < ranking->rows->count; i++) {
        const struct topk_row *row = &ranking->rows->rows[i];
        struct diff_row *match = make_key(matcher, ranking, row)
                                     ? map_insert(&matcher->diff->matches, matcher->key.bytes,
                                                  matcher->key.size, sizeof(*match))
                                     : NULL;

        if (!match || !take_names(match, ranking, row, side))
            return false;
        for (size_t part = 0; part < row->parts.count; part++)
            topk_part_add(&match->sums[side], &row->parts.slots[part]);
        match->sides[side].estimate.missing += topk_error(ranking->rows, row);
    }
    return true;
}

/* Meanwhile each row's weight in the slice is kept where its estimate will go. */
static bool add_slice(struct matcher *matcher, const struct prepared_side *prepared, size_t index,
                      unsigned side)
{
    struct map *matches = &matcher->diff->matches;
    struct ranking ranking;
    bool is_whole = ranking_of(&ranking, &prepared->side.slices->items[index], &prepared->selection,
                               rank_query_table(prepared->side.query));

    for (size_t i = 0; is_whole && i < ranking.rows->count; i++) {
        is_whole = make_key(matcher, &ranking, &ranking.rows->rows[i]);

        struct diff_row *match =
            is_whole ? map_find(matches, matcher->key.bytes, matcher->key.size) : NULL;

        if (match)
            match->sides[side].estimate.part += ranking.rows->rows[i].weight;
    }
    map_foreach (struct diff_row, match, matches) {
        spread_add(&match->sides[side].spread, match->sides[side].estimate.part,
                   prepared->slices[index].ops / 1000);
        match->sides[side].estimate.part = 0;
    }
    ranking_free(&ranking);
    return is_whole;
}

static void compare(struct diff_row *match, const struct prepared_side *sides,
                    const struct ranking *rankings)
{
    for (unsigned side = 0; side < SIDE_COUNT; side++) {
        const struct topk_part *sum = &match->sums[side];
        struct estimate *estimate = &match->sides[side].estimate;
        double missing = sum->weight > 0 ? estimate->missing : rankings[side].rows->floor;

        *estimate = estimate_per_kop(&sides[side].whole, sum->weight, sum->squares);
        estimate->missing = missing;
    }
    match->change = change_between(&match->sides[BEFORE], &match->sides[AFTER]);
}

bool diff_match_rows(struct diff *diff, const struct prepared_side sides[SIDE_COUNT])
{
    enum rank_by by = sides[AFTER].side.query->by;
    struct matcher matcher = {diff, .context_names =
                                        CONTEXT_NAMES & ~(by == BY_CGROUP    ? BIT(KEY_GROUP)
                                                          : by == BY_PROCESS ? BIT(KEY_PROCESS)
                                                                             : 0)};
    struct ranking rankings[SIDE_COUNT];
    bool is_whole = true;

    for (unsigned side = 0; side < SIDE_COUNT; side++)
        is_whole &= ranking_of(&rankings[side], sides[side].side.summary, &sides[side].selection,
                               rank_query_table(sides[side].side.query)) &&
                    note_contexts(&matcher, &rankings[side], side);
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        is_whole = is_whole && match_side(&matcher, &rankings[side], side);
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; is_whole && i < sides[side].slice_count; i++)
            is_whole = add_slice(&matcher, &sides[side], i, side);
    map_foreach (struct diff_row, match, &diff->matches)
        compare(match, sides, rankings);

    for (unsigned side = 0; side < SIDE_COUNT; side++)
        ranking_free(&rankings[side]);
    map_free(&matcher.contexts);
    buffer_free(&matcher.key);
    return is_whole;
}
