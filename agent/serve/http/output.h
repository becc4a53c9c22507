/* /metrics, the page and the other routes, on `web.listen`. */
#pragma once

#include "agent/serve/output.h"

extern const struct output http_output;
