/* What the placement facts show where there are no memory samples. */
#pragma once

#include "agent/analysis/findings/examination.h"
#include "agent/base/json.h"

/* A list of sentences, or NULL. */
json_t *facts_alone_json(const struct examination *examination, const struct selection *selection);
