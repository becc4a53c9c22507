/* The bytes of an answer that goes on for as long as there are more, such as a stream. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum feed_state {
    FEED_WAITING, /* for more */
    FEED_ENDED,
    FEED_FAILED, /* no memory */
};

struct feed {
    /* Copies the next bytes. Fewer than `capacity` means that `state` applies. */
    size_t (*read)(struct feed *feed, void *bytes, size_t capacity);
    /* Frees it. */
    void (*close)(struct feed *feed);
    enum feed_state state;
    bool is_stopped; /* set it to end after the message that is being read */
};
