/* The message that opens every stream. */
#pragma once

#include "agent/serve/output_context.h"

/* NULL if there is no memory. */
struct frame *host_frame(struct outlook *outlook, const struct board_range *range);
