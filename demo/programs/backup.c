/* A batch job, which reads all of its memory as fast as it can. */
#include "demo/programs/work.h"

static volatile long *blocks;
static volatile long checksum;

static FUNCTION void checksum_block(size_t block)
{
    checksum ^= blocks[8 * block % TABLE_WORDS]; /* checksum */
}

int main(void)
{
    blocks = map_table();
    work(checksum_block, 25);
}
