/* Counters and bandwidth, as text. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/readings.h"

/* Each event summed over its nodes, and each socket's bytes. Nothing if there are no readings. */
void counts_write(const struct readings *readings, struct buffer *out);

void counts_write_row(struct buffer *out, const char *name, double value, const char *unit,
                      double running_ratio);
/* A row with a few words in place of its value. */
void counts_write_gap(struct buffer *out, const char *name, const char *words);
