#include "agent/collect/attribution/group_namer.h"

#include <stdlib.h>

#include "agent/base/buffer.h"
#include "collectors/host/pods.h"

#define MAX_PARTS 10

bool namer_init(struct namer *namer, const struct cgroups_config *config, const char *pod_logs)
{
    *namer =
        (struct namer){config, pod_logs, .rules = calloc(config->rules.count + 1, sizeof(regex_t))};
    if (!namer->rules || !cgroup_classifier_init(&namer->classifier))
        return false;
    for (; namer->rule_count < config->rules.count; namer->rule_count++)
        if (regcomp(&namer->rules[namer->rule_count], config->rules.items[namer->rule_count].match,
                    REG_EXTENDED))
            return false;
    return true;
}

static void expand(struct buffer *label, const char *name, const char *path,
                   const regmatch_t *parts)
{
    for (; *name; name++) {
        if (*name != '$') {
            buffer_add(label, name, 1);
            continue;
        }

        bool has_braces = name[1] == '{';
        const regmatch_t *part = &parts[name[1 + has_braces] - '0'];

        name += 1 + has_braces;
        name += has_braces && name[1] == '}';
        if (part->rm_so >= 0)
            buffer_add(label, path + part->rm_so, (size_t)(part->rm_eo - part->rm_so));
    }
}

/* Returns the length of the path that a rule took, or 0. */
static size_t apply_rules(const struct namer *namer, const char *path, struct buffer *label)
{
    regmatch_t parts[MAX_PARTS];

    for (size_t i = 0; i < namer->rule_count; i++) {
        const char *name = namer->config->rules.items[i].name;

        /* People leave out the first slash as often as they write it. */
        for (const char *start = path; start <= path + (*path == '/'); start++) {
            if (regexec(&namer->rules[i], start, MAX_PARTS, parts, 0) || parts[0].rm_so ||
                !parts[0].rm_eo)
                continue;

            const char *end = start + parts[0].rm_eo;

            if (*end && *end != '/' && end[-1] != '/')
                continue;
            if (name)
                expand(label, name, start, parts);
            if (!label->size)
                buffer_add(label, path, (size_t)(end - path));
            return (size_t)(end - path);
        }
    }
    return 0;
}

struct group_name *namer_name(const struct namer *namer, const char *path)
{
    struct buffer label = {0}, own_path = {0};
    size_t taken = apply_rules(namer, path, &label);
    struct cgroup_class cgroup_class =
        taken ? (struct cgroup_class){.length = taken} : cgroup_classify(&namer->classifier, path);
    struct pod pod = {0};

    if (!taken && namer->config->grouping == GROUPING_LEAF)
        cgroup_class.length = strlen(path);
    buffer_add(&own_path, path, cgroup_class.length);
    if (cgroup_class.type == GROUP_POD && namer->pod_logs)
        pod_find(&pod, namer->pod_logs, cgroup_class.id);

    struct group_name draft = {.type = cgroup_class.type,
                               .label = buffer_text(taken ? &label : &own_path),
                               .pod_uid = cgroup_class.type == GROUP_POD ? cgroup_class.id : NULL,
                               .pod_name = pod.name,
                               .pod_namespace = pod.namespace,
                               .vm = cgroup_class.type == GROUP_VM ? cgroup_class.id : NULL,
                               .slurm_job = cgroup_class.type == GROUP_JOB ? cgroup_class.id : NULL,
                               .path = buffer_text(&own_path)};
    struct group_name *name = *draft.label && !own_path.failed ? group_name_new(&draft) : NULL;

    buffer_free(&label);
    buffer_free(&own_path);
    return name;
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool namer_groups_alike(const struct namer *a, const struct namer *b)
{
    bool is_alike = a->config->grouping == b->config->grouping && a->rule_count == b->rule_count;

    for (size_t i = 0; is_alike && i < a->rule_count; i++)
        is_alike = is_same_text(a->config->rules.items[i].match, b->config->rules.items[i].match) &&
                   is_same_text(a->config->rules.items[i].name, b->config->rules.items[i].name);
    return is_alike;
}

void namer_free(struct namer *namer)
{
    while (namer->rule_count)
        regfree(&namer->rules[--namer->rule_count]);
    free(namer->rules);
    cgroup_classifier_free(&namer->classifier);
}
