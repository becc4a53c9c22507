/* Fetches one agent's summaries over HTTP into the archive, each minute, on a thread of its own. */
#pragma once

#include "agent/serve/receiver/follower.h"

/* As follower_run(). With `history_only`, it ends once the archive has all that the agent holds. */
void *archive_follower_run(void *context);
