#include "config/overrides.h"

#include <fnmatch.h>
#include <string.h>

#include "collectors/base/macros.h"
#include "config/keys.h"
#include "config/types.h"

#define MAX_OVERRIDES 256

struct match {
    struct string_list hostname, cpu;
};

static bool pattern_takes(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static bool check_cpu(const struct key *key, const struct tree_node *item,
                      struct config_error *error)
{
    char names[] = CONFIG_CPU_NAMES, *rest = names;

    for (const char *name; (name = strsep(&rest, "|"));)
        if (pattern_takes(item->text, name))
            return true;
    return type_mismatch(key, item, "one of " CONFIG_CPU_NAMES ", or a pattern", error);
}

/* clang-format off */
static const struct key keys[] = {
    {"hostname", &type_strings, offsetof(struct match, hostname),
     .help = "Shell patterns, in any case, for the host's name with or without its domain."},
    {"cpu", &type_strings, offsetof(struct match, cpu), .check = check_cpu,
     .help = "`zen1` to `zen6`, `amd`, `intel` or `other`, or patterns such as `zen[4-6]`."},
};
/* clang-format on */

const struct key_table match_keys = {keys, ARRAY_LENGTH(keys)};

static bool takes_either(const struct string_list *patterns, const char *name, const char *alias)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_takes(patterns->items[i], name) || pattern_takes(patterns->items[i], alias))
            return true;
    return !patterns->count;
}

static bool test_match(const struct tree_node *node, const struct config_host *host, bool *matches,
                       struct config_error *error)
{
    struct match match = {0};
    char short_name[256];
    bool is_good = keys_load(&match_keys, node, &match, error);

    /* A template that gave an empty list must not reach every host. */
    for (size_t i = 0; is_good && i < node->count; i += 2)
        if (!(strcmp(node->items[i]->text, "cpu") == 0 ? match.cpu : match.hostname).count)
            is_good = config_fail(error, node->items[i]->at,
                                  "%s: it is empty; give a value, or leave the key out",
                                  node->items[i]->text);
    snprintf(short_name, sizeof(short_name), "%.*s", (int)strcspn(host->name, "."), host->name);
    *matches =
        takes_either(&match.hostname, host->name, short_name) &&
        takes_either(&match.cpu, host->cpu, strncmp(host->cpu, "zen", 3) == 0 ? "amd" : host->cpu);
    keys_release(&match_keys, &match);
    return is_good;
}

static bool check_override(const struct tree_node *item, struct config_error *error)
{
    const struct tree_node *match = tree_get(item, "match"), *set = tree_get(item, "set");
    struct config scratch = {0};
    bool matches;

    for (size_t i = 0; item->kind == TREE_MAP && i < item->count; i += 2)
        if (item->items[i + 1] != match && item->items[i + 1] != set)
            return config_fail(error, item->items[i]->at,
                               "overrides: unknown key \"%.60s\"; indent it under match or set",
                               item->items[i]->text);
    if (!match || !set || match->kind != TREE_MAP)
        return config_fail(error, item->at,
                           "overrides: expected {match: {hostname: ..., cpu: ...}, set: {...}}");
    if (tree_get(set, "overrides"))
        return config_fail(error, set->at, "overrides: they cannot nest; add one to the list");

    bool is_good = test_match(match, &(struct config_host){"", ""}, &matches, error) &&
                   keys_overlay(&config_keys, set, &scratch, error);

    config_free(&scratch);
    return is_good;
}

static size_t count_of(const struct tree_node *list)
{
    return !list || list->kind == TREE_NULL || type_means(list, false) ? 0 : type_item_count(list);
}

static bool parse_overrides(const struct key *key, const struct tree_node *node, void *field,
                            struct config_error *error)
{
    (void)field;
    if (count_of(node) > MAX_OVERRIDES)
        return config_fail(error, node->at, "%s: more than the limit of %d", key->path,
                           MAX_OVERRIDES);
    for (size_t i = 0; i < count_of(node); i++)
        if (!check_override(type_item_at(node, i), error))
            return false;
    return true;
}

/* None is left once they have been applied. */
static int emit_overrides(const struct key *key, const void *field, yaml_document_t *document)
{
    (void)key, (void)field;
    return yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE);
}

const struct key_type type_overrides = {.parse = parse_overrides, .emit = emit_overrides};

bool overrides_apply(struct config *config, const struct tree_node *list,
                     const struct config_host *host, struct config_error *error)
{
    for (size_t i = 0; i < count_of(list); i++) {
        const struct tree_node *item = type_item_at(list, i);
        bool matches;

        if (!test_match(tree_get(item, "match"), host, &matches, error) ||
            (matches && !keys_overlay(&config_keys, tree_get(item, "set"), config, error)))
            return false;
    }
    return true;
}
