/* Dials a collector and publishes the stream to it, for ever, on a thread of its own. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/serve/output_context.h"

struct push;

/* Checks the entry's files. Returns false and says why if one is bad. */
bool push_check(const struct destination_config *config, struct buffer *problem);

/* Returns 0 or a negative errno. It ends soon after `stop_fd` becomes readable. */
int push_start(struct push **out, struct output_context *output_context,
               const struct destination_config *config, struct destination *destination,
               int stop_fd);
/* End the publisher first: the last window then has a moment to get out. Takes NULL. */
void push_join(struct push *push);
