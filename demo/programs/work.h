/* What the demo's programs share. Each works for a few milliseconds, and then rests. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* The rig's table has this address too, and looks its pages up. */
#define TABLE_ADDRESS 0x200000000
#define TABLE_BYTES (64 << 20)
#define TABLE_WORDS (TABLE_BYTES / sizeof(long))

#define FUNCTION __attribute__((noinline))

static inline volatile long *map_table(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    void *table = mmap((void *)TABLE_ADDRESS, TABLE_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1, 0);

    if (table == MAP_FAILED)
        exit(EXIT_FAILURE);
    return table;
}

static inline long milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Calls `step` for `busy_ms` in every 50 ms, for good. */
static inline void work(void (*step)(size_t turn), long busy_ms)
{
    for (size_t turn = 0;; nanosleep(&(struct timespec){0, (50 - busy_ms) * 1000000}, NULL))
        for (long end = milliseconds() + busy_ms; milliseconds() < end;)
            for (int i = 0; i < 2000; i++)
                step(turn++);
}
