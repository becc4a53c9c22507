/* Whether some samples are nearly all of one thread, and which, in constant memory (Boyer-Moore).
 */
#pragma once

#include <stdint.h>

struct thread_vote {
    int32_t thread;
    uint32_t lead; /* by how many samples it outnumbers all others together, at least */
};

static inline void thread_vote_add(struct thread_vote *vote, struct thread_vote other)
{
    if (vote->thread == other.thread)
        vote->lead = other.lead > UINT32_MAX - vote->lead ? UINT32_MAX : vote->lead + other.lead;
    else if (vote->lead >= other.lead)
        vote->lead -= other.lead;
    else
        *vote = (struct thread_vote){other.thread, other.lead - vote->lead};
}
