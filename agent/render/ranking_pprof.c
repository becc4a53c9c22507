#include "agent/render/ranking_pprof.h"

#include <math.h>

#include "agent/base/gzip.h"
#include "agent/base/message.h"
#include "agent/base/text.h"
#include "pprof/profile.pb-c.h"

#define MAX_ROWS 10000
#define FRAMES 3
#define MAX_VALUES 3
#define FIXED_STRINGS 16
#define TEXT_SIZE 1280

struct writer {
    struct arena arena;
    Pprof__Profile profile;
    int64_t cgroup_key, process_key;
};

static int64_t add_string(struct writer *writer, const char *text)
{
    char printable[TEXT_SIZE];

    text_copy_printable(printable, sizeof(printable), text);

    char *copy = arena_take(&writer->arena, strlen(printable) + 1, 1);

    if (!copy || !writer->profile.strings)
        return 0;
    writer->profile.strings[writer->profile.n_strings] = memcpy(copy, printable, strlen(printable));
    return (int64_t)writer->profile.n_strings++;
}

static void add_type(struct writer *writer, const char *name, const char *unit)
{
    Pprof__ValueType *type =
        MESSAGE_APPEND(&writer->arena, &writer->profile, sample_types, pprof__value_type);

    if (type) {
        type->type = writer->profile.default_sample_type = add_string(writer, name);
        type->unit = add_string(writer, unit);
    }
}

/* Readers merge the frames that are alike. Returns its id. */
static uint64_t add_frame(struct writer *writer, int64_t name, int64_t file_name)
{
    struct arena *arena = &writer->arena;
    Pprof__Function *function = MESSAGE_APPEND(arena, &writer->profile, functions, pprof__function);
    Pprof__Location *location = MESSAGE_APPEND(arena, &writer->profile, locations, pprof__location);

    if (!function || !location)
        return 0;
    function->id = location->id = writer->profile.n_functions;
    function->name = function->system_name = name;
    function->file_name = file_name;
    location->lines = message_array(arena, 1);

    Pprof__Line *line = MESSAGE_APPEND(arena, location, lines, pprof__line);

    if (line)
        line->function_id = function->id;
    return location->id;
}

static void add_label(struct arena *arena, Pprof__Sample *sample, int64_t key, int64_t text)
{
    Pprof__Label *label = MESSAGE_APPEND(arena, sample, labels, pprof__label);

    if (label) {
        label->key = key;
        label->text = text;
    }
}

static int64_t whole(double value)
{
    return (int64_t)fmin(value, 0x1p62);
}

static void add_row(struct writer *writer, const char *const names[KEY_NAME_COUNT],
                    struct row_figures figures)
{
    struct arena *arena = &writer->arena;
    Pprof__Sample *sample = MESSAGE_APPEND(arena, &writer->profile, samples, pprof__sample);
    uint64_t *frames = arena_take(arena, FRAMES, sizeof(*frames));
    int64_t *values = arena_take(arena, MAX_VALUES, sizeof(*values));
    int64_t process = add_string(writer, names[KEY_PROCESS]),
            group = add_string(writer, names[KEY_GROUP]);
    int64_t object = add_string(writer, names[KEY_OBJECT]);

    if (!sample || !frames || !values)
        return;
    frames[0] = add_frame(writer,
                          strcmp(names[KEY_SYMBOL], NAME_UNKNOWN) == 0
                              ? object
                              : add_string(writer, names[KEY_SYMBOL]),
                          object);
    frames[1] = add_frame(writer, process, 0);
    frames[2] =
        add_frame(writer, names[KEY_TITLE] ? add_string(writer, names[KEY_TITLE]) : group, 0);
    values[0] = whole(figures.dram_loads);
    values[1] = whole(figures.remote_dram_loads);
    values[2] = whole(figures.weight);
    sample->location_ids = frames;
    sample->n_location_ids = FRAMES;
    sample->n_values = writer->profile.n_sample_types;
    sample->values = values + MAX_VALUES - sample->n_values;
    sample->labels = message_array(arena, 2);
    add_label(arena, sample, writer->cgroup_key, group);
    add_label(arena, sample, writer->process_key, process);
}

static void write_ranking(struct writer *writer, const struct ranking *ranking, bool is_whole)
{
    static const char *const others[KEY_NAME_COUNT] = {[KEY_GROUP] = "[other]",
                                                       [KEY_PROCESS] = "[other]",
                                                       [KEY_SYMBOL] = "[other]",
                                                       [KEY_OBJECT] = ""};
    size_t count = ranking->rows->count < MAX_ROWS ? ranking->rows->count : MAX_ROWS;
    struct row_figures rest = {.weight = ranking->total};
    Pprof__Profile *profile = &writer->profile;

    profile->sample_types = message_array(&writer->arena, MAX_VALUES);
    profile->samples = message_array(&writer->arena, count + 1);
    profile->functions = message_array(&writer->arena, FRAMES * (count + 1));
    profile->locations = message_array(&writer->arena, FRAMES * (count + 1));
    profile->strings = message_array(&writer->arena, FIXED_STRINGS + 5 * (count + 1));
    profile->time_nanos = ranking->start_wall_ns;
    profile->duration_nanos = ranking->end_wall_ns - ranking->start_wall_ns;
    add_string(writer, "");
    writer->cgroup_key = add_string(writer, "cgroup");
    writer->process_key = add_string(writer, "process");
    if (ranking->is_in_cycles) {
        add_type(writer, "dram_loads", "count");
        add_type(writer, "remote_loads", "count");
    }
    add_type(writer, ranking->is_in_cycles ? "load_cycles" : "events", "count");
    for (size_t i = 0; i < count; i++) {
        const struct topk_row *row = &ranking->rows->rows[i];
        const char *names[KEY_NAME_COUNT];

        for (unsigned name = 0; name < KEY_NAME_COUNT; name++)
            names[name] = ranking_name(ranking, row, name);
        add_row(writer, names, row_figures_of(row));
        rest.weight -= row->weight;
    }
    /* So that each share is one of the whole. */
    if (is_whole && rest.weight > 1e-9 * ranking->total)
        add_row(writer, others, rest);
}

void ranking_write_pprof(const struct summary *summary, const struct selection *selection,
                         struct buffer *out)
{
    struct writer writer = {.profile = PPROF__PROFILE__INIT};
    struct ranking ranking;

    out->failed |= !ranking_of(&ranking, summary, selection, RANK_CODE);
    write_ranking(&writer, &ranking,
                  !selection_picks_tenants(selection) && selection->cpu_node == ANY_NODE);
    ranking_free(&ranking);

    out->failed |= writer.arena.failed;
    if (!out->failed) {
        message_pack(out, &writer.profile.base);
        gzip_in_place(out);
    }
    arena_free(&writer.arena);
}
