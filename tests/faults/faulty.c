/*
 * Linked into a copy of the agent, between our code and the C library. A place is one chain of
 * calls that ends in an allocation or a system call. With FAULT=0 it lists each place on standard
 * error. With one of those numbers, the first call from that place fails.
 */
#include <errno.h>
#include <execinfo.h>
#include <jansson.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEPTH 5
#define PLACES 65536

extern char __executable_start, etext; // NOLINT(bugprone-reserved-identifier)

static uint32_t chosen;
static atomic_bool was_seen[PLACES];

static __attribute__((noinline)) bool fails(const char *call)
{
    int saved = errno;
    void *frames[DEPTH + 2];
    int depth = backtrace(frames, DEPTH + 2);
    uint32_t place = 0;

    for (int i = 0; i < depth; i++)
        if ((char *)frames[i] > &__executable_start && (char *)frames[i] < &etext)
            place = (place + (uint32_t)((char *)frames[i] - &__executable_start)) * 2654435761U;
    if ((chosen && place != chosen) || atomic_exchange(&was_seen[place >> 16], true))
        return false;
    dprintf(STDERR_FILENO, "fault %u %s\n", place, call);
    if (chosen)
        backtrace_symbols_fd(frames, depth, STDERR_FILENO);
    errno = chosen ? ENOMEM : saved;
    return chosen;
}

/* Each of these calls takes and gives only words, so one type serves for all. */
#define FAULTY(call, failure)                                                                      \
    long __real_##call(long a, long b, long c, long d, long e, long f);                            \
    long __wrap_##call(long a, long b, long c, long d, long e, long f)                             \
    {                                                                                              \
        return fails(#call) ? (failure) : __real_##call(a, b, c, d, e, f);                         \
    }
#include "tests/faults/calls.h"

static __attribute__((constructor)) void prepare(void)
{
    const char *fault = getenv("FAULT");

    chosen = fault ? strtoul(fault, NULL, 10) : 0;
    backtrace((void *[1]){NULL}, 1); /* it loads a library */
    json_set_alloc_funcs(malloc, free);
}
