/* A table of keys maps YAML onto a struct, and back. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <yaml.h>

#include "config/tree.h"
#include "config/units.h"

struct key;
struct key_table;

struct key_type {
    /* `field` starts zeroed. `node` is never null. */
    bool (*parse)(const struct key *key, const struct tree_node *node, void *field,
                  struct config_error *error);
    /* Adds the value to a document. Returns its id there, or 0 if there is no memory. */
    int (*emit)(const struct key *key, const void *field, yaml_document_t *document);
    void (*release)(const struct key *key, void *field); /* may be NULL */
    size_t size;
    bool merges; /* so `parse` gets the earlier value, not a zeroed field */
};

/* The entries of a list of maps. */
struct entry_kind {
    const struct key_table *keys;
    size_t size, limit;
    /* Checks the newest entry, beside those before it. */
    bool (*check)(const struct key *key, const struct tree_node *item, const void *entries,
                  size_t index, struct config_error *error);
};

struct key {
    const char *path; /* such as "history.duration"; the keys of a section stand together */
    const struct key_type *type;
    size_t offset;
    const char *preset; /* the default, in YAML; NULL leaves the field zeroed */
    const char *help;

    /* What the type needs to know, if anything. */
    const struct quantity *quantity;
    uint64_t min, max;
    bool zero_is_off;
    bool may_be_off;            /* a string, which `off` leaves empty */
    const char *const *choices; /* ends with NULL */
    bool (*check)(const struct key *key, const struct tree_node *item, struct config_error *error);
    bool (*check_pair)(const struct key *key, const struct tree_node *name,
                       const struct tree_node *value, struct config_error *error);
    const struct entry_kind *entries;

    bool needs_restart;
};

struct key_table {
    const struct key *keys;
    size_t count;
};

/* Fills a zeroed struct with the defaults and then from `map`. Release it even after a failure. */
bool keys_load(const struct key_table *table, const struct tree_node *map, void *base,
               struct config_error *error);
/* Sets only the keys that `map` has. */
bool keys_overlay(const struct key_table *table, const struct tree_node *map, void *base,
                  struct config_error *error);
bool key_set(const struct key *key, const struct tree_node *node, void *base,
             struct config_error *error);
void keys_release(const struct key_table *table, void *base);
const struct key *keys_find(const struct key_table *table, const char *path);

/* Adds a map of all the keys to a document. Returns its id there, or 0. */
int keys_emit(const struct key_table *table, const void *base, yaml_document_t *document);
bool keys_print(const struct key_table *table, const void *base, FILE *out);
/* One value as YAML, or NULL. The caller frees it. */
char *key_format(const struct key *key, const void *base);

int key_emit_word(yaml_document_t *document, const char *text);
int key_emit_quoted(yaml_document_t *document, const char *text);
