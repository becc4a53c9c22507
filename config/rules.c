/* The entries of attribution.cgroups.rules. */
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/base/macros.h"
#include "config/keys.h"
#include "config/types.h"

#define MAX_RULES 64
#define MAX_MATCH_BYTES 512
#define MAX_COPIES 256
#define MAX_NESTED_COPIES 1024

/* clang-format off */
static const struct key keys[] = {
    {"match", &type_string, offsetof(struct rule_config, match),
     .help = "An extended regular expression for the start of a cgroup's path, up to the end of a folder's name. Required."},
    {"name", &type_string, offsetof(struct rule_config, name),
     .help = "The group's label, in which `$1` to `$9` are what the brackets matched. Without it, all that matched."},
};
/* clang-format on */

const struct key_table rule_keys = {keys, ARRAY_LENGTH(keys)};

/* regcomp() copies what + and {n} repeat, so nesting them takes it gigabytes. */
static bool may_explode(const char *match)
{
    double copies = 1, innermost = 1;

    for (const char *at = match + 1; *at; at++) {
        double count = *at == '+' ? 2 : 1;

        if (*at == '{') {
            char *rest;

            count += (double)strtoul(at + 1, &rest, 10);
            count += *rest == ',' ? (double)strtoul(rest + 1, NULL, 10) : 0;
        }
        if (count > MAX_COPIES)
            return true;
        if (strchr(")+}*?", at[-1]))
            copies *= count;
        else if (count > innermost)
            innermost = count;
    }
    return copies > MAX_COPIES || copies * innermost > MAX_NESTED_COPIES;
}

static bool check_rule(const struct key *key, const struct tree_node *item, const void *entries,
                       size_t index, struct config_error *error)
{
    const struct rule_config *rule = (const struct rule_config *)entries + index;
    char cause[128];
    regex_t regex;

    if (!rule->match || strlen(rule->match) > MAX_MATCH_BYTES)
        return config_fail(error, item->at, "%s: each rule needs a match, of at most %d bytes",
                           key->path, MAX_MATCH_BYTES);
    if (may_explode(rule->match))
        return config_fail(error, item->at, "%s: match repeats repetitions too deeply; simplify it",
                           key->path);

    int code = regcomp(&regex, rule->match, REG_EXTENDED);
    size_t brackets = code ? 0 : regex.re_nsub;

    if (code) {
        regerror(code, &regex, cause, sizeof(cause));
        return config_fail(error, item->at, "%s: match is no regular expression: %s", key->path,
                           cause);
    }
    regfree(&regex);
    for (const char *at = rule->name; at && (at = strchr(at, '$')); at++) {
        char digit = at[1 + (at[1] == '{')];

        if (digit < '0' || digit > '9' || (size_t)(digit - '0') > brackets)
            return config_fail(error, item->at,
                               "%s: name may use $0 to $%zu, one for each bracket in match",
                               key->path, brackets < 9 ? brackets : 9);
    }
    return true;
}

const struct entry_kind rule_entries = {&rule_keys, sizeof(struct rule_config), MAX_RULES,
                                        check_rule};
