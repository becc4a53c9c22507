#include "agent/render/ranking_pprof.h"

#include <math.h>
#include <stdlib.h>

#include "agent/analysis/profile.h"
#include "agent/base/gzip.h"
#include "agent/base/message.h"
#include "agent/base/text.h"
#include "agent/model/frames.h"
#include "collectors/base/array.h"
#include "pprof/profile.pb-c.h"

#define MAX_SAMPLES 50000
#define MAX_VALUES 3
#define MAX_FRAMES 320
/* A location's address is its offset in the file, so each mapping starts at 0. */
#define MAPPING_LIMIT (UINT64_C(1) << 40)

struct writer {
    struct arena arena;
    Pprof__Profile profile;
    const struct ranking *ranking;
    struct map strings, functions, mappings, locations; /* to their ids */
    double weight;                                      /* that has been written */
};

/* Appends a new message to one of the profile's own arrays. NULL if there is no memory. */
#define APPEND(writer, field, type)                                                                \
    append(                                                                                        \
        writer,                                                                                    \
        array_append(&(writer)->profile.field, &(writer)->profile.n_##field, sizeof(void *), 1),   \
        &type##__descriptor)

static void *append(struct writer *writer, void *place, const ProtobufCMessageDescriptor *type)
{
    void *message = place ? message_new(&writer->arena, type) : NULL;

    if (message)
        memcpy(place, &message, sizeof(message));
    writer->arena.failed |= !message;
    return message;
}

/* The id that a key has, which is 0 if it is new. NULL if there is no memory. */
static uint64_t *id_of(struct writer *writer, struct map *ids, const void *key, size_t size)
{
    uint64_t *id = map_insert(ids, key, size, sizeof(*id));

    writer->arena.failed |= !id;
    return id;
}

static int64_t add_string(struct writer *writer, const char *text)
{
    char printable[FRAME_TEXT_SIZE];

    text_copy_printable(printable, sizeof(printable), text ? text : "");

    uint64_t *id = id_of(writer, &writer->strings, printable, strlen(printable));
    char **added =
        id && !*id ? ARRAY_APPEND(writer->profile.strings, writer->profile.n_strings) : NULL;

    if (added) {
        *added = (char *)map_key(id);
        *id = writer->profile.n_strings;
    }
    writer->arena.failed |= !id || !*id;
    return id && *id ? (int64_t)*id - 1 : 0;
}

static Pprof__ValueType *set_type(struct writer *writer, Pprof__ValueType *type, const char *name)
{
    if (type) {
        type->type = add_string(writer, name);
        type->unit = add_string(writer, "count");
    }
    return type;
}

static uint64_t add_function(struct writer *writer, const char *name, const char *file)
{
    const int64_t key[] = {add_string(writer, name), add_string(writer, file)};
    uint64_t *id = id_of(writer, &writer->functions, key, sizeof(key));
    Pprof__Function *function = id && !*id ? APPEND(writer, functions, pprof__function) : NULL;

    if (function) {
        function->id = *id = writer->profile.n_functions;
        function->name = key[0];
        function->file_name = key[1];
    }
    return id ? *id : 0;
}

static uint64_t add_mapping(struct writer *writer, const char *object, const char *build_id)
{
    const int64_t key[] = {add_string(writer, object), add_string(writer, build_id)};
    uint64_t *id = id_of(writer, &writer->mappings, key, sizeof(key));
    Pprof__Mapping *mapping = id && !*id ? APPEND(writer, mappings, pprof__mapping) : NULL;

    if (mapping) {
        mapping->id = *id = writer->profile.n_mappings;
        mapping->memory_limit = MAPPING_LIMIT;
        mapping->file_name = key[0];
        mapping->build_id = key[1];
        /* Or pprof would look for the file on its own machine, and may find another build. */
        mapping->has_functions = mapping->has_file_names = true;
        mapping->has_line_numbers = mapping->has_inline_frames = true;
    }
    return id ? *id : 0;
}

struct place {
    uint64_t mapping, address;
    struct {
        uint64_t function, line;
    } lines[MAX_FRAMES];
};

static uint64_t add_location(struct writer *writer, const struct place *place, size_t line_count)
{
    uint64_t *id = id_of(writer, &writer->locations, place,
                         offsetof(struct place, lines) + line_count * sizeof(*place->lines));
    Pprof__Location *location = id && !*id ? APPEND(writer, locations, pprof__location) : NULL;

    if (!location)
        return id ? *id : 0;
    location->mapping_id = place->mapping;
    location->address = place->address;
    location->lines = message_array(&writer->arena, line_count);
    for (size_t i = 0; i < line_count; i++) {
        Pprof__Line *line = MESSAGE_APPEND(&writer->arena, location, lines, pprof__line);

        if (line) {
            line->function_id = place->lines[i].function;
            line->line = (int64_t)place->lines[i].line;
        }
    }
    return location->id = *id = writer->profile.n_locations;
}

static uint64_t add_named_location(struct writer *writer, const char *name)
{
    return add_location(writer, &(struct place){.lines = {{add_function(writer, name, ""), 0}}}, 1);
}

static uint64_t add_code_location(struct writer *writer, const char *const names[KEY_NAME_COUNT],
                                  uint64_t offset)
{
    const char *source = names[KEY_SOURCE];
    const char *symbol =
        names[strcmp(names[KEY_SYMBOL], NAME_UNKNOWN) == 0 ? KEY_OBJECT : KEY_SYMBOL];
    struct place place = {add_mapping(writer, names[KEY_OBJECT], names[KEY_BUILD_ID]),
                          .address = offset};
    struct frame_place frame;
    size_t count = 0;

    for (; count < MAX_FRAMES && frames_next(&source, &frame); count++) {
        place.lines[count].function =
            add_function(writer, *frame.function ? frame.function : symbol, frame.file);
        place.lines[count].line = frame.line;
    }
    if (!count)
        place.lines[count++].function = add_function(writer, symbol, "");
    return add_location(writer, &place, count);
}

static void add_label(struct writer *writer, Pprof__Sample *sample, const char *key,
                      const char *text)
{
    Pprof__Label *label =
        text ? MESSAGE_APPEND(&writer->arena, sample, labels, pprof__label) : NULL;

    if (label) {
        label->key = add_string(writer, key);
        label->text = add_string(writer, text);
    }
}

static int64_t whole(double value)
{
    return (int64_t)fmin(value, 0x1p62);
}

static void add_sample(struct writer *writer, const uint64_t *frames, size_t count,
                       const char *const names[KEY_NAME_COUNT], struct row_figures figures)
{
    const int64_t all[MAX_VALUES] = {whole(figures.dram_loads), whole(figures.remote_dram_loads),
                                     whole(figures.weight)};
    Pprof__Sample *sample = APPEND(writer, samples, pprof__sample);
    uint64_t *ids = arena_take(&writer->arena, count, sizeof(*ids));
    int64_t *values = arena_take(&writer->arena, MAX_VALUES, sizeof(*values));

    if (!sample || !ids || !values)
        return;
    sample->location_ids = memcpy(ids, frames, count * sizeof(*ids));
    sample->n_location_ids = count;
    sample->n_values = writer->profile.n_sample_types;
    sample->values = (int64_t *)memcpy(values, all, sizeof(all)) + MAX_VALUES - sample->n_values;
    sample->labels = message_array(&writer->arena, 2);
    add_label(writer, sample, "cgroup", names[KEY_GROUP]);
    add_label(writer, sample, "process", names[KEY_PROCESS]);
    writer->weight += figures.weight;
}

static void add_row(void *context, const struct topk_row *row, struct row_figures figures)
{
    struct writer *writer = context;
    const char *names[KEY_NAME_COUNT];
    uint64_t frames[MAX_FRAMES];
    struct frame_place caller;
    size_t count = 0;

    if (writer->profile.n_samples == MAX_SAMPLES)
        return;
    for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
        names[name] = ranking_name(writer->ranking, row, name);
    frames[count++] = add_code_location(writer, names, row->code_offset);
    while (count < MAX_FRAMES - 2 && frames_next(&names[KEY_CALLERS], &caller))
        frames[count++] = add_named_location(writer, caller.function);
    if (names[KEY_PROCESS])
        frames[count++] = add_named_location(writer, names[KEY_PROCESS]);
    frames[count++] = add_named_location(writer, names[names[KEY_TITLE] ? KEY_TITLE : KEY_GROUP]);
    add_sample(writer, frames, count, names, figures);
}

static void write_header(struct writer *writer)
{
    const struct ranking *ranking = writer->ranking;
    const char *weight = ranking->is_in_cycles ? "load_cycles" : "events";
    Pprof__Profile *profile = &writer->profile;

    add_string(writer, "");
    profile->time_nanos = ranking->start_wall_ns;
    profile->duration_nanos = ranking->end_wall_ns - ranking->start_wall_ns;
    if (ranking->is_in_cycles) {
        set_type(writer, APPEND(writer, sample_types, pprof__value_type), "dram_loads");
        set_type(writer, APPEND(writer, sample_types, pprof__value_type), "remote_loads");
    }
    set_type(writer, APPEND(writer, sample_types, pprof__value_type), weight);
    profile->default_sample_type = add_string(writer, weight);
    profile->period_type =
        set_type(writer, message_new(&writer->arena, &pprof__value_type__descriptor),
                 ranking->sampler ? ranking->sampler->info.name : "events");
    profile->period = ranking->sampler ? whole((double)ranking->sampler->info.period) : 0;
}

static void writer_free(struct writer *writer)
{
    free(writer->profile.sample_types);
    free(writer->profile.samples);
    free(writer->profile.mappings);
    free(writer->profile.locations);
    free(writer->profile.functions);
    free(writer->profile.strings);
    map_free(&writer->strings);
    map_free(&writer->functions);
    map_free(&writer->mappings);
    map_free(&writer->locations);
    arena_free(&writer->arena);
}

void ranking_write_pprof(const struct summary *summary, const struct selection *selection,
                         struct buffer *out)
{
    static const char *const others[KEY_NAME_COUNT] = {
        [KEY_GROUP] = "[other]", [KEY_PROCESS] = "[other]"};
    int64_t comments[NOTES_MAX_WARNINGS];
    struct ranking ranking;
    struct writer writer = {.profile = PPROF__PROFILE__INIT, .ranking = &ranking};

    out->failed |= !ranking_of_tables(&ranking, summary, selection, profile_tables(selection));
    write_header(&writer);
    writer.profile.comments = comments;
    for (size_t i = 0; i < summary->notes.warning_count; i++)
        comments[writer.profile.n_comments++] = add_string(&writer, summary->notes.warnings[i]);
    out->failed |= !profile_walk(&ranking, selection, add_row, &writer);
    /* So that each share is one of the whole. */
    if (!selection_picks_tenants(selection) && selection->cpu_node == ANY_NODE &&
        ranking.total - writer.weight > 1e-9 * ranking.total)
        add_sample(&writer, &(uint64_t){add_named_location(&writer, "[other]")}, 1, others,
                   (struct row_figures){.weight = ranking.total - writer.weight});
    ranking_free(&ranking);

    out->failed |= writer.arena.failed;
    if (!out->failed) {
        message_pack(out, &writer.profile.base);
        gzip_in_place(out);
    }
    writer_free(&writer);
}
