/* The message that opens every stream. */
#pragma once

#include "agent/serve/output_context.h"

/* NULL if there is no memory. */
struct frame *host_frame(struct output_context *output_context,
                         const struct publisher_range *range);
