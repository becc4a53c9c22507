/* The kernel's lists of named numbers, and how fast those rise. */
#pragma once

#include "collectors/placement/reader.h"

/* What follows `key` and a space, a tab or an equals sign, where it starts a word. Takes and gives
 * NULL. */
const char *value_after(const char *text, const char *key);
/* The same as a number, or NaN. */
double number_after(const char *text, const char *key);

/* For each second since the last reading. NaN if that had no such counter, or it has fallen. */
double counter_rate(struct placement_reader *reader, const char *name, double value);
/* Forgets those that the latest reading did not have. */
void counters_forget_stale(struct placement_reader *reader);
