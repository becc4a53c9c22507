#include "agent/collect/attribution/detail_ranker.h"

#include <stdlib.h>

#include "agent/base/clock.h"
#include "collectors/base/array.h"

#define MAX_WAITING 32768
#define MAX_DEFERRED 1000000
#define PATIENCE_NS (400 * NS_PER_MS)
#define LAST_PATIENCE_NS (3 * NS_PER_SECOND)
#define UNHURRIED_PATIENCE_NS (3600 * NS_PER_SECOND)
/* A sample needs mappings, then files, then names, and a caller may start that anew. */
#define MAX_ROUNDS 32

static unsigned naming_for(unsigned tables)
{
    unsigned names = rank_tables_names(tables), naming = 0;

    naming |= names & BIT(KEY_SOURCE) ? BIT(NAMES_LINES) : 0;
    naming |= names & BIT(KEY_DATA) ? BIT(NAMES_DATA) : 0;
    return naming | (names & BIT(KEY_CALLERS) ? BIT(NAMES_CALLERS) : 0);
}

static struct ranked_samples ranked_of(const struct detail_ranker *ranker,
                                       struct detail_sample *one, char title[GROUP_TITLE_SIZE])
{
    return (struct ranked_samples){
        one->part,
        {[KEY_GROUP] = one->group ? one->group->label : GROUP_LABEL_UNKNOWN,
         [KEY_TITLE] = one->group ? group_name_title(one->group, title) : NULL,
         [KEY_HOST] = ranker->host->name,
         [KEY_PROCESS] = symbolizer_find_process(ranker->symbolizer, &one->sample)},
        .sample = &one->sample};
}

/* False if there is no room. */
static bool hold(struct detail_sample **list, size_t *count, const struct detail_sample *one)
{
    struct detail_sample *held = ARRAY_APPEND(*list, *count);

    if (!held)
        return false;
    *held = *one;
    held->group = one->group ? group_name_ref(one->group) : NULL;
    held->sample.call_chain = call_chain_copy(one->sample.call_chain);
    return true;
}

/* False if it is worth waiting for more names. */
static bool rank_named(struct detail_ranker *ranker, const struct detail_sample *one,
                       struct ranked_samples *ranked, bool can_wait)
{
    unsigned tables = ranker->tables & RANK_NAMED_TABLES;
    struct sample_names names;

    if (!symbolizer_describe(ranker->symbolizer, &one->sample, one->part.weight, naming_for(tables),
                             &names) &&
        can_wait)
        return false;
    if (names.lacks_perf_map && ranker->awaits_perf_maps && ranker->deferred_count < MAX_DEFERRED &&
        hold(&ranker->deferred, &ranker->deferred_count, one))
        return true;
    ranked->names[KEY_SYMBOL] = names.symbol;
    ranked->names[KEY_OBJECT] = names.object;
    ranked->names[KEY_BUILD_ID] = names.build_id;
    ranked->names[KEY_SOURCE] = names.source;
    ranked->names[KEY_CALLERS] = names.callers;
    ranked->names[KEY_DATA] = names.data;
    ranked->names[KEY_MAPPING] = names.mapping;
    ranked->code_offset = names.code_offset;
    ranked->caveats[CAVEAT_OF_CODE] = names.code_caveat;
    ranked->caveats[CAVEAT_OF_LINE] = names.line_caveat;
    ranked->caveats[CAVEAT_OF_DATA] = names.data_caveat;
    ranked->caveats[CAVEAT_OF_STACK] = names.stack_caveat;
    minutes_add(ranker->minutes, one->time, &ranker->samplers[one->sampler], ranked, tables);
    return true;
}

static void release(struct detail_sample *one)
{
    group_name_unref(one->group);
    free((void *)one->sample.call_chain);
}

static void rank_waiting(struct detail_ranker *ranker, bool can_wait)
{
    size_t kept = 0;

    for (size_t i = 0; i < ranker->waiting_count; i++) {
        struct detail_sample *one = &ranker->waiting[i];
        char title[GROUP_TITLE_SIZE];
        struct ranked_samples ranked = ranked_of(ranker, one, title);

        if (rank_named(ranker, one, &ranked, can_wait))
            release(one);
        else
            ranker->waiting[kept++] = *one;
    }
    ranker->waiting_count = kept;
    if (!kept) {
        free(ranker->waiting);
        ranker->waiting = NULL;
    }
}

static void look_up(struct detail_ranker *ranker, int64_t patience_ns, bool is_last_chance)
{
    int64_t deadline_ns = clock_now().monotonic_ns + patience_ns;
    enum lookup_progress progress = LOOKUPS_LEARNED;

    for (int round = 0; ranker->waiting_count && progress == LOOKUPS_LEARNED && patience_ns > 0 &&
                        round < MAX_ROUNDS;
         round++) {
        progress = symbolizer_look_up(ranker->symbolizer, patience_ns, is_last_chance);
        if (progress == LOOKUPS_LEARNED)
            rank_waiting(ranker, true);
        patience_ns = deadline_ns - clock_now().monotonic_ns;
    }
    if (is_last_chance || progress == LOOKUPS_STUCK)
        rank_waiting(ranker, false);
}

void detail_ranker_begin(struct detail_ranker *ranker, struct rank_time time)
{
    if (ranker->waiting_count && !rank_times_share_minute(ranker->waiting->time, time))
        look_up(ranker, LAST_PATIENCE_NS, true);
}

static bool note_sampler(struct detail_ranker *ranker, size_t index,
                         const struct sampler_info *info)
{
    if (index >= ranker->sampler_count &&
        !ARRAY_EXTEND(ranker->samplers, ranker->sampler_count, index + 1 - ranker->sampler_count))
        return false;
    ranker->samplers[index] = *info;
    return true;
}

void detail_ranker_add(struct detail_ranker *ranker, struct detail_sample *sample,
                       const struct sampler_info *info)
{
    char title[GROUP_TITLE_SIZE];

    if (!note_sampler(ranker, sample->sampler, info))
        return;
    if (ranker->is_hurried && ranker->waiting_count == MAX_WAITING)
        look_up(ranker, PATIENCE_NS, true);

    struct ranked_samples ranked = ranked_of(ranker, sample, title);

    ranked.is_named_later = ranker->tables & RANK_NAMED_TABLES;

    bool is_on_contended_line =
        minutes_add(ranker->minutes, sample->time, info, &ranked,
                    ranker->tables & RANK_DETAIL_TABLES & ~RANK_NAMED_TABLES);

    /* A store weighs nothing, and most of them share nothing. */
    if (ranked.is_named_later && (sample->part.weight > 0 || is_on_contended_line) &&
        !rank_named(ranker, sample, &ranked, true) &&
        !hold(&ranker->waiting, &ranker->waiting_count, sample))
        rank_named(ranker, sample, &ranked, false);
}

void detail_ranker_end(struct detail_ranker *ranker)
{
    uint64_t oldest_ns = 0;

    if (!ranker->is_hurried)
        look_up(ranker, UNHURRIED_PATIENCE_NS, true);
    else
        look_up(ranker, PATIENCE_NS, minutes_are_captured(ranker->minutes));
    for (size_t i = 0; i < ranker->waiting_count; i++)
        if (!oldest_ns || ranker->waiting[i].sample.time_ns < oldest_ns)
            oldest_ns = ranker->waiting[i].sample.time_ns;
    symbolizer_end(ranker->symbolizer, oldest_ns);
}

void detail_ranker_finish(struct detail_ranker *ranker)
{
    look_up(ranker, LAST_PATIENCE_NS, true);
    if (!ranker->deferred_count)
        return;
    ranker->awaits_perf_maps = false;
    ranker->waiting = ranker->deferred;
    ranker->waiting_count = ranker->deferred_count;
    ranker->deferred = NULL;
    ranker->deferred_count = 0;
    symbolizer_forget_perf_maps(ranker->symbolizer);
    rank_waiting(ranker, true);
    detail_ranker_end(ranker);
}

void detail_ranker_free(struct detail_ranker *ranker)
{
    while (ranker->deferred_count)
        release(&ranker->deferred[--ranker->deferred_count]);
    free(ranker->deferred);
    while (ranker->waiting_count)
        release(&ranker->waiting[--ranker->waiting_count]);
    free(ranker->waiting);
    free(ranker->samplers);
    symbolizer_free(ranker->symbolizer);
}
