/* A database: it looks orders up in an index, and scans some. */
#include "demo/programs/work.h"

static volatile long *orders;
static volatile long page_cache[512];

static FUNCTION long find_order(size_t id)
{
    return orders[id * 7919 % TABLE_WORDS]; /* find */
}

static FUNCTION long scan_orders(size_t first)
{
    long total = 0;

    for (size_t i = 0; i < 4; i++)
        total += orders[(first + 8 * i) % TABLE_WORDS]; /* scan */
    return total;
}

static FUNCTION void pin_page(size_t id, long value)
{
    page_cache[id % 512] += value; /* pin */
}

static void run_query(size_t turn)
{
    pin_page(turn, find_order(turn) + scan_orders(turn));
}

int main(void)
{
    orders = map_table();
    work(run_query, 25);
}
