/* Stacks in the form that flame graphs are drawn from: "process;main;caller;function WEIGHT". */
#pragma once

#include "agent/base/json.h"

/* `top` is the answer for BY_STACK. What its rows lack is one line, "[other]". */
void ranking_write_folded(const json_t *top, struct buffer *out);
