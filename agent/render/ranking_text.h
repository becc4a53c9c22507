/* The JSON of a ranking, as text. */
#pragma once

#include "agent/base/json.h"

void ranking_write_text(const json_t *top, struct buffer *out);

void ranking_add_columns(const json_t *top, const json_t *row, struct buffer *out);
void ranking_add_name(const json_t *row, struct buffer *out);
void ranking_add_access(const json_t *access, struct buffer *out);
