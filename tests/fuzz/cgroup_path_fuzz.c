#include <jansson.h>

#include "agent/collect/attribution/group_namer.h"
#include "tests/fuzz/target.h"

static void take(const char *path)
{
    static struct rule_config rule = {"/batch/([^/]+)(/x)?", "${1}-$2"};
    static const struct cgroups_config config = {.rules = {&rule, 1}};
    static struct namer namer;

    if (!namer.config && !namer_init(&namer, &config, NULL))
        abort();

    struct group_name *name = namer_name(&namer, path);
    /* It fails on text that is not UTF-8. */
    json_t *texts = name ? json_pack("[sss]", name->label, name->vm, name->pod_uid) : json_null();

    if (!texts || (name && strpbrk(name->label, "\n\x1b")))
        abort();
    json_decref(texts);
    group_name_unref(name);
}

FUZZ_TEXT(take)
