/* Works out the group of a cgroup from its path, by the rules and then by its layout. */
#pragma once

#include "agent/model/group_name.h"
#include "config/config.h"

struct namer {
    const struct cgroups_config *config;
    const char *pod_logs; /* may be NULL */
    struct classifier classifier;
    regex_t *rules;
    size_t rule_count;
};

/* False if there is no memory. Free it either way. `config` must outlive it. */
bool namer_init(struct namer *namer, const struct cgroups_config *config, const char *pod_logs);
/* NULL if there is no memory. */
struct group_name *namer_name(const struct namer *namer, const char *path);
/* True if the two put each path in the same group. */
bool namer_groups_alike(const struct namer *a, const struct namer *b);
void namer_free(struct namer *namer);
