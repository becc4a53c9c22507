/* A filter that we ignored would give a plausible answer to another question. */
#pragma once

#include <microhttpd.h>

#include "agent/base/buffer.h"

/* At most 32. */
#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* False, and says why, if the query has a parameter that is not `known`, or has one twice. */
bool parameters_check(struct MHD_Connection *connection, const char *const *known,
                      struct buffer *problem);
