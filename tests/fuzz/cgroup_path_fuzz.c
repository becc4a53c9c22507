#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "agent/attribution/namer.h"
#include "agent/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct rule_config rule = {"/batch/([^/]+)(/x)?", "${1}-$2"};
    static const struct cgroups_config config = {.rules = {&rule, 1}};
    static struct namer namer;
    char *path = strndup((const char *)bytes, size);

    text_init();
    if (!path || (!namer.config && !namer_init(&namer, &config, NULL)))
        abort();

    struct group_name *name = namer_name(&namer, path);
    /* It fails on text that is not UTF-8. */
    json_t *texts = name ? json_pack("[sss]", name->label, name->vm, name->pod_uid) : json_null();

    if (!texts || (name && strpbrk(name->label, "\n\x1b")))
        abort();
    json_decref(texts);
    group_name_unref(name);
    free(path);
    return 0;
}
