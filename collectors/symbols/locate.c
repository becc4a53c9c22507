#include <errno.h>
#include <string.h>

#include "collectors/symbols/symbolizer_private.h"

#define MAPS_STAY_NS (60 * NS_PER_SECOND)
#define MAPS_STAY_WITHOUT_RECORDS_NS (2 * NS_PER_SECOND)
/* No record tells of data, so the mappings of a process that loads much are read more often. */
#define DATA_STAYS_NS (5 * NS_PER_SECOND)
#define MANY_DATA_SAMPLES 50
#define FAILURE_STAYS_NS (5 * NS_PER_SECOND)
#define SCARCE_STAYS_NS (30 * NS_PER_SECOND)
#define SPARE_MAPPINGS 1024

/* One of a process's forebears, at the time that it forked. The first is the process itself. */
struct forebear {
    struct process *process;
    struct process_state state;
    int depth;
};

static struct forebear first_forebear(const struct inquiry *inquiry)
{
    struct forebear first = {.process = inquiry->process};

    if (first.process)
        first.state = process_state_at(first.process, inquiry->waiter.time_ns);
    return first;
}

static void next_forebear(const struct inquiry *inquiry, struct forebear *one)
{
    uint64_t fork_ns =
        one->state.moment.since_ns ? one->state.moment.since_ns : one->state.moment.at_ns;

    one->process = one->state.parent && ++one->depth < MAX_ANCESTORS
                       ? processes_get(&inquiry->symbolizer->processes, one->state.parent)
                       : NULL;
    if (one->process) {
        one->process->touched_ns = inquiry->symbolizer->now_ns;
        one->state = process_state_at(one->process, fork_ns);
    }
}

static uint64_t leeway_ns(const struct inquiry *inquiry, uint64_t usual_ns)
{
    return lookups_are_scarce(&inquiry->symbolizer->lookups) ? usual_ns + SCARCE_STAYS_NS
                                                             : usual_ns;
}

/* Unless they were read no longer than `stays_ns` before the sample, or cannot tell of it. */
static void want_maps(struct inquiry *inquiry, struct process *process, uint64_t stays_ns)
{
    struct symbolizer *symbolizer = inquiry->symbolizer;
    struct waiter waiter = inquiry->waiter;
    uint64_t read_ns = process->maps_read_ns;
    bool is_sampled = process == inquiry->process;

    if (!symbolizer->plan.procfs ||
        (read_ns && read_ns + leeway_ns(inquiry, stays_ns) >= waiter.time_ns) ||
        process_state_at(process, TIME_LATEST).moment.since_ns > waiter.time_ns)
        return;
    /* Other threads can outlive the first. */
    if (process->exited_ns && (!is_sampled || waiter.tid == process->pid))
        return;
    waiter.tid = is_sampled && waiter.tid > 0 ? waiter.tid : process->pid;
    wants_add_maps(&symbolizer->lookups.wants, &waiter, process->pid,
                   read_ns <= symbolizer->gap_ns);
    inquiry->is_complete = false;
}

void inquiry_refresh_maps(struct inquiry *inquiry, bool needs_data)
{
    struct process *process = inquiry->process;

    if (!process)
        return;
    if (process->maps_read_ns <= inquiry->symbolizer->gap_ns ||
        process->code.count > 2 * process->mappings_when_read + SPARE_MAPPINGS)
        want_maps(inquiry, process, MAPS_STAY_WITHOUT_RECORDS_NS);
    else if (needs_data && ++process->data_samples > MANY_DATA_SAMPLES)
        want_maps(inquiry, process, DATA_STAYS_NS);
    else
        want_maps(inquiry, process, MAPS_STAY_NS);
}

struct mapping *inquiry_find_mapping(struct inquiry *inquiry, uint64_t address,
                                     enum mapping_kind kind, bool must_exist)
{
    bool is_live = inquiry->symbolizer->plan.procfs != NULL;
    struct process *eldest = NULL;

    for (struct forebear one = first_forebear(inquiry); one.process; next_forebear(inquiry, &one)) {
        struct mapping *found =
            mappings_find(kind == MAPPING_CODE ? &one.process->code : &one.process->data, address,
                          one.state.moment);

        if (found)
            return found;
        eldest = one.process;
        /* A live parent's data is known as it is now, and not as it was at the fork. */
        if (is_live && kind == MAPPING_DATA)
            break;
    }
    if (must_exist && eldest)
        want_maps(inquiry, inquiry->process, 0);
    if (must_exist && eldest && inquiry->is_complete)
        want_maps(inquiry, eldest, MAPS_STAY_NS);
    return NULL;
}

/* The nearest forebear that still runs, and so probably has the same root. Or 0. */
static int32_t living_relative(const struct inquiry *inquiry)
{
    const struct process *process = inquiry->process;

    for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
        int32_t pid = process->parent;

        process = processes_find(&inquiry->symbolizer->processes, pid);
        if (!process || !process->exited_ns)
            return pid;
    }
    return 0;
}

static void aim(const struct inquiry *inquiry, struct code_object *object)
{
    const struct symbolizer *symbolizer = inquiry->symbolizer;
    const uint64_t *cgroup = &inquiry->sample->cgroup_id;
    const int32_t *resident = map_find(&symbolizer->residents, cgroup, sizeof(*cgroup));
    struct locator *locator = &object->locator;

    if (!inquiry->process || locator->kind == LOOKUP_KERNEL)
        return;
    locator->pid = inquiry->process->pid;
    locator->tasks[0] = inquiry->waiter.tid > 0 ? inquiry->waiter.tid : locator->pid;
    locator->tasks[1] = living_relative(inquiry);
    locator->tasks[2] = resident ? *resident : 0;

    uint64_t since_ns = process_state_at(inquiry->process, inquiry->waiter.time_ns).moment.since_ns;

    locator->started_wall_ns =
        since_ns ? (int64_t)(since_ns + (uint64_t)symbolizer->lookups.wall_less_monotonic_ns) : 0;
}

static void want_object(struct inquiry *inquiry, struct code_object *object,
                        const struct query *query)
{
    if (object->mapped->broken_ns)
        return;
    aim(inquiry, object);
    wants_add_object(&inquiry->symbolizer->lookups.wants, &inquiry->waiter, object, query);
    inquiry->is_complete = false;
}

bool inquiry_is_fresh(struct inquiry *inquiry, struct code_object *object)
{
    uint64_t time_ns = inquiry->waiter.time_ns, checked_ns = object->checked_ns;

    if (checked_ns &&
        (checked_ns >= time_ns ||
         time_ns - checked_ns <= leeway_ns(inquiry, object->file ? 0 : FAILURE_STAYS_NS)))
        return true;
    want_object(inquiry, object, NULL);
    return object->mapped->broken_ns != 0;
}

const struct known_name *inquiry_ask(struct inquiry *inquiry, struct code_object *object,
                                     enum query_kind kind, uint64_t address)
{
    static const struct known_name none = {.text = "", .module = ""};
    const struct known_name *name =
        address < UINT64_MAX ? code_file_find(object->file, kind, address) : &none;

    if (!name)
        want_object(inquiry, object, &(struct query){address, kind});
    return name;
}

/*
 * On this machine, a path may lead to other files in each container, and after each build. So only
 * the mappings that one group shows us between two lookups share an object.
 */
static struct code_object *object_of(const struct inquiry *inquiry, struct mapping *mapping)
{
    struct symbolizer *symbolizer = inquiry->symbolizer;
    struct mapped_file *file = mapping->file;
    const struct object_key key =
        symbolizer->plan.procfs
            ? (struct object_key){file, inquiry->sample->cgroup_id, symbolizer->lookups.round}
            : (struct object_key){.mapped = file};

    if (!mapping->object && (mapping->object = code_files_get_object(&symbolizer->files, &key))) {
        static const uint8_t none[BUILD_ID_SIZE];
        const struct listed_file *listed =
            map_find(&symbolizer->listed_files, file->path, strlen(file->path));
        struct locator *locator = &mapping->object->locator;

        locator->kind = strcmp(file->path, "[vdso]") == 0 ? LOOKUP_VDSO : LOOKUP_FILE;
        locator->inode = file->inode;
        locator->generation = file->generation;
        memcpy(locator->build_id,
               listed && !listed->is_ambiguous && memcmp(file->build_id, none, BUILD_ID_SIZE) == 0
                   ? listed->build_id
                   : file->build_id,
               BUILD_ID_SIZE);
    }
    if (mapping->object) {
        mapping->object->locator.start = mapping->start;
        mapping->object->locator.end = mapping->end;
    }
    return mapping->object;
}

struct code_object *inquiry_identify(struct inquiry *inquiry, struct mapping *mapping,
                                     const char **caveat)
{
    struct code_object *object = object_of(inquiry, mapping);

    if (!object)
        *caveat = CAVEAT_FULL;
    else if (object->mapped->broken_ns || object->error == ENOEXEC)
        *caveat = CAVEAT_BROKEN;
    else if (!object->file && !inquiry_is_fresh(inquiry, object))
        *caveat = CAVEAT_BUSY;
    else if (!object->file || mapping->seen_ns < object->valid_from_ns)
        *caveat = inquiry->symbolizer->plan.procfs ? CAVEAT_GONE : CAVEAT_NOT_HERE;
    else
        return object;
    return NULL;
}

bool inquiry_is_in_image(struct inquiry *inquiry, struct mapping *mapping, enum mapping_kind kind,
                         uint64_t address, struct place *place)
{
    const char *caveat;

    place->object = mapping ? inquiry_identify(inquiry, mapping, &caveat) : NULL;
    if (!place->object ||
        !code_file_bias(place->object->file, mapping, kind == MAPPING_CODE, &place->bias))
        return false;
    place->address = address - place->bias;
    return code_file_segment(place->object->file, place->address) != NULL;
}

const struct mapping *inquiry_find_image(struct inquiry *inquiry, uint64_t address,
                                         struct place *place)
{
    for (struct forebear one = first_forebear(inquiry); one.process; next_forebear(inquiry, &one)) {
        for (int is_above = 0; is_above < 2; is_above++) {
            struct mapping *code =
                mappings_find_file(&one.process->code, address, one.state.moment, is_above);

            if (inquiry_is_in_image(inquiry, code, MAPPING_CODE, address, place))
                return code;
        }
    }
    return NULL;
}
