#include "collectors/symbols/lookups.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"

/* The reader gets 0.7% of a core, and may run this far ahead, as when the agent starts. */
#define BUDGET_DIVISOR 143
#define MAX_DEBT_NS (10 * NS_PER_SECOND)
/* A want of fewer samples leaves a part of that for the others. */
#define MANY_SAMPLES 20
/* Fewer wait for the end of their minute, so that a file is read once for all of them. */
#define VERY_MANY_SAMPLES 200
/* The opener's part of a lookup, and ours. */
#define OVERHEAD_NS (NS_PER_MS / 10)
#define FAILURE_COST_NS (NS_PER_SECOND / 2)

#define LIFE_NS (10 * NS_PER_SECOND)
#define LIVE_PATIENCE_NS (10 * NS_PER_SECOND)
#define PATIENCE_NS (30 * NS_PER_SECOND)
#define REST_WITHOUT_READER_NS (10 * NS_PER_SECOND)

bool lookups_are_scarce(const struct lookups *lookups)
{
    return lookups->debt_ns > MAX_DEBT_NS / 2;
}

/* Rare addresses keep coming for good, and each new reader has to read their file again. */
static bool needs_reading_again(const struct lookups *lookups, const struct want *want)
{
    const struct code_file *file = want->queries.count ? want->object->file : NULL;

    return file && file->reader_ns &&
           (!lookups->reader.is_open || file->reader_ns != lookups->reader.opened_ns);
}

static bool can_afford(const struct lookups *lookups, const struct want *want, bool is_last_chance)
{
    bool reads_again = needs_reading_again(lookups, want);

    if (want->samples >= (reads_again && !is_last_chance ? VERY_MANY_SAMPLES : MANY_SAMPLES))
        return lookups->debt_ns < MAX_DEBT_NS;
    if (is_last_chance)
        return lookups->debt_ns < MAX_DEBT_NS / 4 * 3;
    return !reads_again && !lookups_are_scarce(lookups);
}

static void spend(struct lookups *lookups, uint64_t cpu_ns)
{
    if (lookups->has_budget)
        lookups->debt_ns += cpu_ns < MAX_DEBT_NS ? (int64_t)cpu_ns : MAX_DEBT_NS;
}

static void repay(struct lookups *lookups, uint64_t now_ns)
{
    int64_t earned_ns = (int64_t)((now_ns - lookups->repaid_ns) / BUDGET_DIVISOR);

    lookups->debt_ns = lookups->debt_ns > earned_ns ? lookups->debt_ns - earned_ns : 0;
    lookups->repaid_ns = now_ns;
}

/* Without a build id, only its time tells a file from an earlier one that had its inode. */
static bool is_newer_than_recording(const struct lookups *lookups, const struct reply *header)
{
    static const uint8_t none[BUILD_ID_SIZE];

    return lookups->recorded_wall_ns && !header->is_unchecked &&
           header->changed_wall_ns > lookups->recorded_wall_ns &&
           memcmp(lookups->lookup.locator.build_id, none, BUILD_ID_SIZE) == 0;
}

/* Then it was written before the clock was set back, and its time says nothing. */
static bool is_from_the_future(const struct lookups *lookups, const struct reply *header)
{
    return header->changed_wall_ns > lookups->wall_ns + 60 * NS_PER_SECOND;
}

static void take_facts(struct lookups *lookups, const struct reply *header)
{
    struct code_object *object = lookups->object;

    /* The last that was read of a perf map serves once its process has gone. */
    if (header->error == ESRCH && object->file && object->locator.kind == LOOKUP_PERF_MAP)
        return;
    object->error = is_newer_than_recording(lookups, header) ? ESTALE : (int)header->error;
    object->file = object->error ? NULL : code_files_get(lookups->files, &header->facts);
    if (!object->file)
        return;
    if (!object->was_found && lookups->is_live && !is_from_the_future(lookups, header) &&
        header->changed_wall_ns > lookups->wall_less_monotonic_ns)
        object->valid_from_ns =
            (uint64_t)header->changed_wall_ns - (uint64_t)lookups->wall_less_monotonic_ns;
    object->was_found = true;
    object->is_unchecked = header->is_unchecked;
    object->file->is_cut |= header->is_cut != 0;
    if (lookups->lookup.query_count)
        object->file->reader_ns = lookups->reader.opened_ns;
}

static void take_reply(struct lookups *lookups, const struct reply *header)
{
    const struct reader_socket *reader = &lookups->reader;
    struct code_object *object = lookups->object;
    struct item item;

    if (object)
        take_facts(lookups, header);
    lookups->maps.is_cut |= header->is_cut != 0;
    for (size_t at = sizeof(*header); reply_next_item(reader->reply, reader->size, &at, &item);) {
        if (!object)
            process_maps_add(&lookups->maps, lookups->processes, &item);
        else if (object->file)
            code_files_add_name(lookups->files, object->file, &item);
    }
}

/* Whatever came of it, the same is not asked again. */
static void finish(struct lookups *lookups)
{
    struct code_object *object = lookups->object;

    for (size_t i = 0; object && object->file && i < lookups->lookup.query_count; i++) {
        const struct query *query = &lookups->lookup.queries[i];

        if (!code_file_find(object->file, (enum query_kind)query->kind, query->address))
            code_files_add_name(
                lookups->files, object->file,
                &(struct item){{query->kind, query->address, .end = query->address + 1}, "", ""});
    }
    if (object)
        object->checked_ns = lookups->asked_ns;
    else
        process_maps_apply(&lookups->maps, lookups->processes);
    process_maps_free(&lookups->maps);
    lookups->is_asking = false;
}

static bool needs_dwarf(const struct lookup *lookup)
{
    for (size_t i = 0; !lookup->skips_dwarf && i < lookup->query_count; i++)
        if (lookup->queries[i].kind != QUERY_FUNCTION)
            return true;
    return false;
}

/*
 * The reader has died or stalled. Only if a new one does so too is the file to blame, and its
 * DWARF before the rest. True if the lookup is to be sent again.
 */
static bool take_failure(struct lookups *lookups)
{
    struct code_object *object = lookups->object;
    bool was_new = !lookups->reader.has_answered;

    reader_socket_close(&lookups->reader, true);
    process_maps_free(&lookups->maps);
    spend(lookups, FAILURE_COST_NS);
    if (!was_new)
        return true;
    if (object && object->file && needs_dwarf(&lookups->lookup)) {
        lookups->lookup.skips_dwarf = object->file->skips_dwarf = true;
        return true;
    }
    if (object) {
        object->file = NULL;
        object->error = EPIPE;
        object->mapped->broken_ns = monotonic_now_ns();
    }
    return false;
}

/* False if no reader can be had. */
static bool send_lookup(struct lookups *lookups)
{
    int err;

    while ((err = reader_socket_send(&lookups->reader, &lookups->lookup)) == -EPIPE) {
        if (!take_failure(lookups)) {
            finish(lookups);
            return true;
        }
    }
    lookups->is_asking = !err;
    if (err)
        lookups->resume_ns = monotonic_now_ns() + REST_WITHOUT_READER_NS;
    return !err;
}

/* False if the reader is still at it. */
static bool await(struct lookups *lookups, uint64_t deadline_ns)
{
    struct reader_socket *reader = &lookups->reader;
    struct reply header;

    while (lookups->is_asking) {
        uint64_t stalled_ns =
            reader->sent_ns + (lookups->has_budget ? LIVE_PATIENCE_NS : PATIENCE_NS);
        int err = reader_socket_receive(reader, deadline_ns < stalled_ns ? deadline_ns : stalled_ns,
                                        &header);
        uint64_t now_ns = monotonic_now_ns();

        if (!err)
            take_reply(lookups, &header);
        if (!err && header.is_last) {
            spend(lookups, header.cpu_ns - reader->cpu_ns + OVERHEAD_NS);
            reader->cpu_ns = header.cpu_ns;
            reader->has_answered = true;
            finish(lookups);
            if (header.is_spent)
                reader_socket_close(reader, false);
        } else if (err == -EPIPE || now_ns >= stalled_ns) {
            if (take_failure(lookups))
                send_lookup(lookups);
            else
                finish(lookups);
        } else if (now_ns >= deadline_ns) {
            return false;
        }
    }
    return true;
}

/* False if there is nothing to ask, since an earlier lookup has met the want. */
static bool prepare(struct lookups *lookups, struct want *want)
{
    struct code_object *object = lookups->object = want->object;
    struct lookup *lookup = &lookups->lookup;
    uint64_t now_ns = monotonic_now_ns();

    lookups->asked_ns = !lookups->is_live          ? TIME_NEVER
                        : now_ns > want->latest_ns ? now_ns
                                                   : want->latest_ns;
    *lookup = (struct lookup){.locator = {.kind = LOOKUP_MAPS, .tasks = {want->tid}}};
    if (!object) {
        const struct process *process = processes_find(lookups->processes, want->pid);

        lookups->maps = (struct process_maps){want->pid, lookups->asked_ns,
                                              .may_lack_records = want->may_lack_records};
        return process && process->maps_read_ns < want->latest_ns;
    }

    bool is_checked = object->checked_ns && object->checked_ns >= want->latest_ns;

    lookup->locator = object->locator;
    lookup->skips_dwarf = object->file && object->file->skips_dwarf;
    snprintf(lookup->path, sizeof(lookup->path), "%s", object->mapped->path);
    want_take_queries(want, lookup);
    return !object->mapped->broken_ns && (!is_checked || (lookup->query_count && object->file));
}

/* True if all of it was answered. */
static bool meet(struct lookups *lookups, struct want *want, uint64_t deadline_ns,
                 bool *has_learned)
{
    do {
        if (prepare(lookups, want)) {
            lookups->round++;
            if (!send_lookup(lookups) || !await(lookups, deadline_ns))
                return false;
        }
        *has_learned = true;
    } while (want->queries.count && monotonic_now_ns() < deadline_ns);
    return monotonic_now_ns() < deadline_ns;
}

enum lookup_progress lookups_run(struct lookups *lookups, uint64_t deadline_ns, bool is_last_chance)
{
    bool has_learned = lookups->is_asking;

    repay(lookups, monotonic_now_ns());
    if (!await(lookups, deadline_ns))
        return LOOKUPS_WAITING;

    struct want **list =
        lookups->repaid_ns < lookups->resume_ns ? NULL : wants_sorted(&lookups->wants);
    bool is_stuck = !list || !*list;

    for (size_t i = 0; list && list[i]; i++)
        if (can_afford(lookups, list[i], is_last_chance) &&
            !meet(lookups, list[i], deadline_ns, &has_learned))
            break;
    free(list);
    is_stuck |= lookups->repaid_ns < lookups->resume_ns;
    if (has_learned || is_stuck)
        wants_clear(&lookups->wants);
    if (has_learned)
        return LOOKUPS_LEARNED;
    return is_stuck ? LOOKUPS_STUCK : LOOKUPS_WAITING;
}

void lookups_rest(struct lookups *lookups)
{
    if (lookups->is_live && !lookups->is_asking &&
        monotonic_now_ns() - lookups->reader.opened_ns >= LIFE_NS)
        reader_socket_close(&lookups->reader, false);
}

void lookups_free(struct lookups *lookups)
{
    reader_socket_close(&lookups->reader, false);
    process_maps_free(&lookups->maps);
    wants_clear(&lookups->wants);
}
