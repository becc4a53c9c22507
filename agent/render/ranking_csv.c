#include "agent/render/ranking_csv.h"

#include <inttypes.h>
#include <time.h>

#include "agent/analysis/coverage.h"
#include "agent/base/text.h"
#include "agent/model/frames.h"

/* A spreadsheet takes the first four for a formula. The last is doubled, so that it can be undone.
 */
#define NEEDS_APOSTROPHE "=+-@'"

void ranking_write_csv_heading(struct buffer *out)
{
    buffer_add_text(out, "start_utc,end_utc,host,sampler,kind,unit,coverage,total,cgroup,name,"
                         "process,symbol,object,build_id,data,mapping,source_file,source_line,pid,"
                         "stack,samples,weight,error,loads,dram_loads,remote_dram_loads,"
                         "hitm_loads,hitm_checked_loads\n");
}

/* A printable text has no line break or tab. Some spreadsheets skip blanks before a formula. */
static void add_text(struct buffer *out, const char *text)
{
    struct buffer printable = {0};

    text_add_printable(&printable, text ? text : "");
    out->failed |= printable.failed;
    text = buffer_text(&printable);

    const char *first = text + strspn(text, " ");

    if (*text)
        buffer_add_text(out, *first && strchr(NEEDS_APOSTROPHE, *first) ? "\"'" : "\"");
    for (const char *at = text; *at; at++)
        buffer_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    buffer_add_text(out, *text ? "\"," : ",");
    buffer_free(&printable);
}

/* The form that ClickHouse, DuckDB and spreadsheets all read. A recording has no time. */
static void add_time(struct buffer *out, int64_t wall_ns)
{
    time_t seconds = wall_ns / NS_PER_SECOND;
    char text[32] = "";
    struct tm utc;

    if (wall_ns && gmtime_r(&seconds, &utc))
        strftime(text, sizeof(text), "%Y-%m-%d %H:%M:%S", &utc);
    buffer_printf(out, "%s,", text);
}

static void add_number_or_nothing(struct buffer *out, int64_t number)
{
    buffer_printf(out, "%.0" PRId64 ",", number);
}

/* The innermost first, as in JSON. */
static void add_stack(struct buffer *out, const char *symbol, const char *callers)
{
    struct buffer stack = {0};

    buffer_add_text(&stack, symbol ? symbol : "");
    for (struct frame_place frame; frames_next(&callers, &frame);)
        buffer_printf(&stack, " <- %s", frame.function);
    add_text(out, buffer_text(&stack));
    out->failed |= stack.failed;
    buffer_free(&stack);
}

static void add_names(struct buffer *out, const struct ranking *ranking, const struct topk_row *row,
                      enum rank_by by)
{
    static const enum key_name names[] = {KEY_GROUP,  KEY_TITLE,    KEY_PROCESS, KEY_SYMBOL,
                                          KEY_OBJECT, KEY_BUILD_ID, KEY_DATA,    KEY_MAPPING};
    const char *source = ranking_name(ranking, row, KEY_SOURCE);
    struct frame_place place;
    bool has_source = frames_next(&source, &place);

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        add_text(out, ranking_name(ranking, row, names[i]));
    add_text(out, has_source ? place.file : NULL);
    add_number_or_nothing(out, has_source ? place.line : 0);
    add_number_or_nothing(out, row->key.pid);
    add_stack(out, by == BY_STACK ? ranking_name(ranking, row, KEY_SYMBOL) : NULL,
              ranking_name(ranking, row, KEY_CALLERS));
}

static void add_figures(struct buffer *out, const struct ranking *ranking,
                        const struct topk_row *row)
{
    struct row_figures figures = row_figures_of(row);

    buffer_printf(out, "%" PRIu64 ",%.0f,%.0f,", figures.samples, row->weight,
                  topk_error(ranking->rows, row));
    if (ranking->is_in_cycles)
        buffer_printf(out, "%.0f,%.0f,%.0f,%.0f,%.0f\n", figures.ops, figures.dram_loads,
                      figures.remote_dram_loads, figures.hitm_loads,
                      figures.ops - figures.loads_without_hitm);
    else
        buffer_add_text(out, ",,,,\n");
}

void ranking_write_csv(const struct summary *summary, const struct rank_query *query,
                       struct buffer *out, struct notes *notes)
{
    struct ranking ranking;

    out->failed |=
        !ranking_of_query(&ranking, summary, query) || !notes_merge(notes, &summary->notes);
    for (size_t i = 0; i < ranking.rows->count && i < query->limit; i++) {
        const struct topk_row *row = &ranking.rows->rows[i];
        const char *host = ranking_name(&ranking, row, KEY_HOST);

        add_time(out, ranking.start_wall_ns);
        add_time(out, ranking.end_wall_ns);
        add_text(out, host || summary->host.is_several ? host : summary->host.name);
        add_text(out, ranking.sampler->info.name);
        buffer_printf(out, "%s,%s,%.4f,%.0f,", rank_by_names[query->by],
                      ranking.is_in_cycles ? "load_cycles" : "events", coverage_of(ranking.sampler),
                      ranking.total);
        add_names(out, &ranking, row, query->by);
        add_figures(out, &ranking, row);
    }
    if (rank_by_needs_names(query->by) && ranking.sampler && ranking.sampler->rankings.unnamed > 0)
        out->failed |=
            !notes_warn(notes, "Some names of the latest minute are still being found, so "
                               "their samples are in no row yet.");
    ranking_free(&ranking);
}
