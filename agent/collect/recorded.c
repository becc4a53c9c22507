#include "agent/collect/recorded.h"

#include <errno.h>

#include "agent/base/text.h"

/* The window, the totals and two snapshots. */
#define TABLES_PER_ACCOUNT 4

const char recorded_limit_message[] =
    "its events and nodes need more than the limit of 256 MiB of tables; record fewer events";

static bool fits(size_t account_count, uint16_t node_count)
{
    size_t node_counts_bytes = node_count * numa_cell(node_count, 0) * sizeof(count_t);

    return account_count * (TABLES_PER_ACCOUNT * node_counts_bytes + sizeof(struct id_counts)) <=
           RECORDED_MAX_TABLE_BYTES;
}

int recorded_account(struct aggregator *aggregator, const struct sampler_info *info,
                     struct account **account)
{
    struct sampler_info printable = *info;

    text_copy_printable(printable.name, sizeof(printable.name), info->name);
    const struct account *known = aggregator_find(aggregator, printable.name);
    if (!known && !fits(aggregator->account_count + 1, aggregator->topology->node_count))
        return -EFBIG;

    if (known && known->info.period != info->period)
        printable.period = 0;
    *account = aggregator_open_sampler(aggregator, &printable);
    return *account ? 0 : -ENOMEM;
}

int recorded_set_topology(struct aggregator *aggregator, struct topology *topology)
{
    return fits(aggregator->account_count, topology->node_count)
               ? aggregator_set_topology(aggregator, topology)
               : -EFBIG;
}
