#include "agent/serve/receiver/runs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void forget_oldest(struct runs *runs)
{
    struct run *oldest = TAILQ_FIRST(&runs->finished);

    TAILQ_REMOVE(&runs->finished, oldest, link);
    map_remove(&runs->by_id, oldest);
}

struct run *runs_hold(struct runs *runs, const char *id, bool *is_new)
{
    struct run *run = *id && strlen(id) < sizeof(run->id)
                          ? map_insert(&runs->by_id, id, strlen(id), sizeof(*run))
                          : NULL;

    if (!run)
        return NULL;
    *is_new = !run->id[0];
    if (!run->holders++ && !*is_new)
        TAILQ_REMOVE(&runs->finished, run, link);
    if (*is_new)
        memcpy(run->id, id, strlen(id) + 1);
    if (runs->by_id.count > MAX_RUNS && !TAILQ_EMPTY(&runs->finished))
        forget_oldest(runs);
    return run;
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
    map_free(&runs->by_id);
}
