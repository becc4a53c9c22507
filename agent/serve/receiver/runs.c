#include "agent/serve/receiver/runs.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int by_id(const void *left, const void *right)
{
    return strcmp(((const struct run *)left)->id, ((const struct run *)right)->id);
}

static void forget_oldest(struct runs *runs)
{
    struct run *oldest = TAILQ_FIRST(&runs->finished);

    TAILQ_REMOVE(&runs->finished, oldest, link);
    tdelete(oldest, &runs->by_id, by_id);
    runs->count--;
    free(oldest);
}

static struct run *add(struct runs *runs, const struct run *wanted)
{
    struct run *run = malloc(sizeof(*run));

    if (!run || !tsearch(memcpy(run, wanted, sizeof(*run)), &runs->by_id, by_id)) {
        free(run);
        return NULL;
    }
    if (++runs->count > MAX_RUNS && !TAILQ_EMPTY(&runs->finished))
        forget_oldest(runs);
    return run;
}

struct run *runs_hold(struct runs *runs, const char *id, bool *is_new)
{
    struct run wanted = {.holders = 1};

    if (!*id || snprintf(wanted.id, sizeof(wanted.id), "%s", id) >= (int)sizeof(wanted.id))
        return NULL;

    struct run *const *found = tfind(&wanted, &runs->by_id, by_id);

    *is_new = !found;
    if (!found)
        return add(runs, &wanted);
    if (!(*found)->holders++)
        TAILQ_REMOVE(&runs->finished, *found, link);
    return *found;
}

void runs_release(struct runs *runs, struct run *run)
{
    if (!run || --run->holders)
        return;
    if (TAILQ_EMPTY(&runs->finished))
        TAILQ_INIT(&runs->finished);
    TAILQ_INSERT_TAIL(&runs->finished, run, link);
}

void runs_free(struct runs *runs)
{
    tdestroy(runs->by_id, free);
}
