/* The kinds of value that a key can have, each with the C type of its field. */
#pragma once

#include "config/config.h"
#include "config/key.h"

extern const struct key_type type_bool;     /* bool */
extern const struct key_type type_quantity; /* uint64_t; uses quantity, min, max, zero_is_off */
extern const struct key_type type_choice;   /* unsigned; uses choices */
extern const struct key_type type_strings;  /* struct string_list; uses check */
extern const struct key_type type_events;   /* struct event_choice; uses check */
extern const struct key_type type_cpus;     /* struct cpu_choice */
extern const struct key_type type_labels;   /* struct constant_labels */

/* Fails with "KEY: expected WHAT, not VALUE". */
bool type_mismatch(const struct key *key, const struct tree_node *node, const char *expected,
                   struct config_error *error);
bool type_out_of_memory(const struct tree_node *node, struct config_error *error);
