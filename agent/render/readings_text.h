/* Counters and bandwidth, as text. */
#pragma once

#include "agent/base/buffer.h"
#include "agent/model/readings.h"

/* Each count: those of sockets apart, and the others summed. Nothing if there are no readings. */
void readings_write_text(const struct readings *readings, struct buffer *out);

void readings_write_row(struct buffer *out, const char *name, double value, const char *unit,
                        double running_share);
/* A row with a few words in place of its value. */
void readings_write_gap(struct buffer *out, const char *name, const char *words);
