/* The kinds of value that a key can have, each with the C type of its field. */
#pragma once

#include "config/config.h"
#include "config/key.h"

extern const struct key_type type_bool;     /* bool */
extern const struct key_type type_quantity; /* uint64_t; uses quantity, min, max, zero_is_off */
extern const struct key_type type_choice;   /* unsigned; uses choices */
extern const struct key_type type_strings;  /* struct string_list; uses check */
extern const struct key_type type_events;   /* struct event_choice */
extern const struct key_type type_cpus;     /* struct cpu_choice */
extern const struct key_type type_string;   /* char *, NULL if empty; uses check */
extern const struct key_type type_pairs;    /* struct pairs; uses max and check_pair */
extern const struct key_type type_entries;  /* a pointer to structs, and a count; uses entries */

/* Ansible and Helm rewrite `off` as `false`, and `on` as `true`. */
bool type_means(const struct tree_node *node, bool truth);
/* One value stands for a list of one. */
size_t type_item_count(const struct tree_node *node);
const struct tree_node *type_item_at(const struct tree_node *node, size_t index);

bool check_label(const struct key *key, const struct tree_node *name, const struct tree_node *value,
                 struct config_error *error);

/* Fails with "KEY: expected WHAT, not VALUE". */
bool type_mismatch(const struct key *key, const struct tree_node *node, const char *expected,
                   struct config_error *error);
bool type_out_of_memory(const struct tree_node *node, struct config_error *error);
