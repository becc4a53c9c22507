#include "config/types.h"

#include <stdlib.h>
#include <string.h>

bool type_mismatch(const struct key *key, const struct tree_node *node, const char *expected,
                   struct config_error *error)
{
    if (node->text)
        return config_fail(error, node->at, "%s: expected %s, not \"%.60s\"", key->path, expected,
                           node->text);
    return config_fail(error, node->at, "%s: expected %s, not a %s", key->path, expected,
                       node->kind == TREE_LIST ? "list" : "map");
}

bool type_out_of_memory(const struct tree_node *node, struct config_error *error)
{
    return config_fail(error, node->at, "out of memory");
}

static bool is_word(const struct tree_node *node, const char *word)
{
    return node->text && strcasecmp(node->text, word) == 0;
}

bool type_means(const struct tree_node *node, bool truth)
{
    bool value;

    return node->text && units_parse_bool(node->text, &value) && value == truth;
}

size_t type_item_count(const struct tree_node *node)
{
    return node->kind == TREE_LIST ? node->count : 1;
}

const struct tree_node *type_item_at(const struct tree_node *node, size_t index)
{
    return node->kind == TREE_LIST ? node->items[index] : node;
}

static bool parse_bool(const struct key *key, const struct tree_node *node, void *field,
                       struct config_error *error)
{
    return (node->text && units_parse_bool(node->text, field)) ||
           type_mismatch(key, node, "true or false", error);
}

static int emit_bool(const struct key *key, const void *field, yaml_document_t *document)
{
    (void)key;
    return key_emit_word(document, *(const bool *)field ? "true" : "false");
}

const struct key_type type_bool = {parse_bool, emit_bool, NULL, .size = sizeof(bool)};

static bool parse_quantity(const struct key *key, const struct tree_node *node, void *field,
                           struct config_error *error)
{
    const struct quantity *quantity = key->quantity;
    char min[UNITS_TEXT_SIZE], max[UNITS_TEXT_SIZE];
    uint64_t *value = field;

    if (key->zero_is_off && type_means(node, false))
        return true;
    if (!node->text || !quantity->parse(node->text, value))
        return type_mismatch(key, node, quantity->expected, error);
    if ((*value >= key->min && *value <= key->max) || (key->zero_is_off && !*value))
        return true;
    return config_fail(error, node->at, "%s: %s is too %s; use %s%s to %s", key->path, node->text,
                       *value < key->min ? "small" : "large", key->zero_is_off ? "0, or " : "",
                       quantity->format(key->min, min), quantity->format(key->max, max));
}

static int emit_quantity(const struct key *key, const void *field, yaml_document_t *document)
{
    char text[UNITS_TEXT_SIZE];

    return key_emit_word(document, key->quantity->format(*(const uint64_t *)field, text));
}

const struct key_type type_quantity = {parse_quantity, emit_quantity, NULL,
                                       .size = sizeof(uint64_t)};

static bool stands_for(const struct tree_node *node, const char *choice)
{
    if (strcmp(choice, "off") == 0 || strcmp(choice, "false") == 0)
        return type_means(node, false);
    return is_word(node, choice) ||
           ((strcmp(choice, "auto") == 0 || strcmp(choice, "true") == 0) && type_means(node, true));
}

static bool parse_choice(const struct key *key, const struct tree_node *node, void *field,
                         struct config_error *error)
{
    char expected[256] = "one of";

    for (unsigned i = 0; key->choices[i]; i++) {
        const char *choice = key->choices[i];
        size_t length = strlen(expected);

        if (stands_for(node, choice)) {
            *(unsigned *)field = i;
            return true;
        }
        snprintf(expected + length, sizeof(expected) - length, "%s %s", i ? "," : "", choice);
    }
    return type_mismatch(key, node, expected, error);
}

static int emit_choice(const struct key *key, const void *field, yaml_document_t *document)
{
    return key_emit_word(document, key->choices[*(const unsigned *)field]);
}

const struct key_type type_choice = {parse_choice, emit_choice, NULL, .size = sizeof(unsigned)};

/* It may be a key or a password, so no error quotes it. */
static bool parse_string(const struct key *key, const struct tree_node *node, void *field,
                         struct config_error *error)
{
    char **text = field;

    if (!node->text)
        return type_mismatch(key, node, "one value", error);
    if (!*node->text || (key->may_be_off && type_means(node, false)))
        return true;
    *text = strdup(node->text);
    return *text ? !key->check || key->check(key, node, error) : type_out_of_memory(node, error);
}

static int emit_string(const struct key *key, const void *field, yaml_document_t *document)
{
    const char *text = *(char *const *)field;

    (void)key;
    return key_emit_quoted(document, text ? text : "");
}

static void release_string(const struct key *key, void *field)
{
    (void)key;
    free(*(char **)field);
}

const struct key_type type_string = {parse_string, emit_string, release_string,
                                     .size = sizeof(char *)};

static bool parse_strings(const struct key *key, const struct tree_node *node, void *field,
                          struct config_error *error)
{
    struct string_list *list = field;

    if (type_means(node, false))
        return true;
    list->items = calloc(type_item_count(node) + 1, sizeof(*list->items));
    if (!list->items)
        return type_out_of_memory(node, error);
    for (size_t i = 0; i < type_item_count(node); i++) {
        const struct tree_node *item = type_item_at(node, i);

        if (item->kind != TREE_SCALAR)
            return type_mismatch(key, item, "a list of values, each in quotes", error);
        if (key->check && !key->check(key, item, error))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(list->items[earlier], item->text) == 0)
                return config_fail(error, item->at, "%s: \"%.60s\" is listed twice; remove one",
                                   key->path, item->text);
        list->items[i] = strdup(item->text);
        if (!list->items[list->count++])
            return type_out_of_memory(node, error);
    }
    return true;
}

static int emit_strings(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct string_list *list = field;
    int sequence = yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);

    (void)key;
    for (size_t i = 0; sequence && i < list->count; i++) {
        int item = key_emit_quoted(document, list->items[i]);

        if (!item || !yaml_document_append_sequence_item(document, sequence, item))
            return 0;
    }
    return sequence;
}

static void release_strings(const struct key *key, void *field)
{
    struct string_list *list = field;

    (void)key;
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
}

const struct key_type type_strings = {parse_strings, emit_strings, release_strings,
                                      .size = sizeof(struct string_list)};

static bool parse_cpus(const struct key *key, const struct tree_node *node, void *field,
                       struct config_error *error)
{
    static const char expected[] = "auto, all, or CPU numbers below 65536 such as 0-63,128";
    struct cpu_choice *choice = field;

    if (is_word(node, "auto") || is_word(node, "all")) {
        choice->rule = is_word(node, "all") ? CPUS_ALL : CPUS_AUTO;
        return true;
    }
    choice->rule = CPUS_LISTED;
    for (size_t i = 0; i < type_item_count(node); i++) {
        const struct tree_node *item = type_item_at(node, i);

        if (!item->text || !cpuset_add_list(&choice->listed, item->text))
            return type_mismatch(key, item, expected, error);
    }
    return cpuset_count(&choice->listed) ||
           config_fail(error, node->at, "%s: the list is empty; expected %s", key->path, expected);
}

static int emit_cpus(const struct key *key, const void *field, yaml_document_t *document)
{
    const struct cpu_choice *choice = field;
    char *text = NULL;
    size_t size;

    (void)key;
    if (choice->rule != CPUS_LISTED)
        return key_emit_word(document, choice->rule == CPUS_ALL ? "all" : "auto");

    FILE *out = open_memstream(&text, &size);

    if (!out)
        return 0;
    cpuset_print(&choice->listed, out);

    int id = fclose(out) ? 0 : key_emit_quoted(document, text);

    free(text);
    return id;
}

const struct key_type type_cpus = {parse_cpus, emit_cpus, NULL, .size = sizeof(struct cpu_choice)};
