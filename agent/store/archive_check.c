#include "agent/store/archive_check.h"

#include <errno.h>

#include "agent/base/clock.h"

static bool names_only(const struct summary *summary, const char *host)
{
    for (size_t i = 0; i < summary->sampler_count; i++) {
        for (size_t kind = 0; kind < RANK_TABLE_COUNT; kind++) {
            const struct topk *table = &summary->samplers[i].rankings.tables[kind];

            for (size_t row = 0; row < table->count; row++) {
                const char *name =
                    name_table_text(&summary->names, table->rows[row].key.names[KEY_HOST]);

                if (name && strcmp(name, host) != 0)
                    return false;
            }
        }
    }
    return summary->host.is_known && !summary->host.is_several &&
           strcmp(summary->host.name, host) == 0;
}

/* Notes would go into every answer about the fleet. */
static bool is_plain(const struct notes *notes)
{
    return !notes->warning_count && !notes->matches_nothing && !notes->oldest_wall_ns &&
           !notes->newest_wall_ns;
}

static bool has_times_of(const struct summary *half, const struct summary_head *head)
{
    if (head->half == HALF_DETAIL)
        return !half->start_wall_ns && !half->end_wall_ns;
    return half->start_wall_ns == head->start_wall_ns && half->end_wall_ns == head->end_wall_ns;
}

static int check_half(const char *host, const uint8_t *frame, const struct summary_head *head)
{
    struct summary half = {0};
    int err = summary_frame_decode(&half, frame, head->size, RANK_ALL_TABLES);
    bool is_good =
        !err && names_only(&half, host) && is_plain(&half.notes) && has_times_of(&half, head);

    summary_free(&half);
    return is_good ? 0 : err == -ENOMEM ? err : -EBADMSG;
}

int archive_check_summary(const char *host, const uint8_t *frames, size_t size,
                          struct summary_head *head)
{
    struct summary_head heads[HALF_COUNT];
    unsigned count = summary_find_halves(heads, frames, size);

    if (!count || !heads->id || heads->resolution == RESOLUTION_TEN_MINUTES ||
        heads->host != summary_head_host(host))
        return -EBADMSG;

    int64_t length_ns = heads->resolution == RESOLUTION_HOUR ? NS_PER_HOUR : NS_PER_MINUTE;
    int err = heads->start_wall_ns % length_ns + (heads->end_wall_ns - heads->start_wall_ns) <=
                          length_ns &&
                      heads[count - 1].id == heads->id
                  ? 0
                  : -EBADMSG;

    for (unsigned half = 0; !err && half < count; half++)
        err = check_half(host, frames + (half ? heads->size : 0), &heads[half]);
    *head = *heads;
    return err;
}
