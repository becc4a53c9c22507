/* A search service with two threads. Its second release drops the padding between two counters. */
#include <pthread.h>
#include <sys/prctl.h>

#include "demo/programs/work.h"

static volatile long *postings;
static volatile struct {
    long hits;
#ifndef SECOND_RELEASE
    char padding[56];
#endif
    long misses;
} stats __attribute__((aligned(64)));

static FUNCTION long match_term(size_t term)
{
    return postings[term * 104729 % TABLE_WORDS]; /* match */
}

static FUNCTION void serve_hit(size_t turn)
{
    match_term(turn);
    stats.hits++; /* hit */
}

static FUNCTION void serve_miss(size_t turn)
{
    match_term(turn);
    stats.misses++; /* miss */
}

static void *serve_misses(void *unused)
{
    prctl(PR_SET_NAME, "search-misses");
    work(serve_miss, 14);
    return unused;
}

int main(void)
{
    pthread_t thread;

    postings = map_table();
    pthread_create(&thread, NULL, serve_misses, NULL);
    work(serve_hit, 14);
}
