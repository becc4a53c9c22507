#include "agent/analysis/cache_lines.h"

#include <string.h>

struct line_key {
    uint64_t line;
    char host[HOST_NAME_SIZE];
};

/* Returns its size. */
static size_t make_key(struct line_key *key, const struct ranking *ranking,
                       const struct topk_row *row)
{
    const char *host = ranking_name(ranking, row, KEY_HOST);
    size_t length = strnlen(host, sizeof(key->host));

    key->line = row->key.line;
    memcpy(key->host, host, length);
    return offsetof(struct line_key, host) + length;
}

static bool find_touched(struct cache_lines *lines, const struct summary *summary,
                         const struct selection *selection)
{
    struct ranking chosen;
    struct line_key key;
    bool is_whole = ranking_of(&chosen, summary, selection, RANK_ACCESSES);

    for (size_t i = 0; is_whole && i < chosen.rows->count; i++)
        is_whole =
            map_insert(&lines->touched, &key, make_key(&key, &chosen, &chosen.rows->rows[i]), 0);
    ranking_free(&chosen);
    return is_whole;
}

bool cache_lines_of(struct cache_lines *lines, const struct summary *summary,
                    const struct selection *selection)
{
    struct selection everyone = selection_of_everyone(selection);

    *lines = (struct cache_lines){.picks_tenants = selection_picks_tenants(selection)};

    /* A line belongs to nobody, so its share is not one of the selected tenants. */
    struct selection nodes = everyone;

    nodes.cpu_node = selection->cpu_node;
    return ranking_of(&lines->lines, summary, &nodes, RANK_CACHE_LINES) &&
           ranking_of(&lines->accesses, summary, &everyone, RANK_ACCESSES) &&
           (!lines->picks_tenants || find_touched(lines, summary, selection));
}

bool cache_lines_is_selected(const struct cache_lines *lines, const struct topk_row *line)
{
    struct line_key key;

    return !lines->picks_tenants ||
           map_find(&lines->touched, &key, make_key(&key, &lines->lines, line));
}

bool cache_lines_is_access_to(const struct cache_lines *lines, const struct topk_row *access,
                              const struct topk_row *line)
{
    return access->key.line == line->key.line &&
           strcmp(ranking_name(&lines->accesses, access, KEY_HOST),
                  ranking_name(&lines->lines, line, KEY_HOST)) == 0;
}

void cache_lines_free(struct cache_lines *lines)
{
    ranking_free(&lines->lines);
    ranking_free(&lines->accesses);
    map_free(&lines->touched);
}
