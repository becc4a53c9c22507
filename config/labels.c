#include <string.h>

#include "collectors/base/macros.h"
#include "config/types.h"

#define MAX_LABEL_BYTES 1024

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

/* Some are for families still to come: a name refused later would break a working file. */
static const char *const reserved[] = {
    "backend",
    "cgroup",
    "collector",
    "cpu_node",
    "direction",
    "endpoint",
    "event",
    "instance",
    "job",
    "kind",
    "le",
    "level",
    "locality",
    "mem_node",
    "microarch",
    "mode",
    "nodes_per_socket",
    "op",
    "page_size",
    "pod_name",
    "pod_namespace",
    "pod_uid",
    "quantile",
    "reason",
    "result",
    "sampler",
    "served_by",
    "slurm_job",
    "socket",
    "sockets",
    "source",
    "state",
    "transport",
    "type",
    "vendor",
    "version",
    "vm",
};

bool config_label_is_reserved(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++)
        if (strcmp(name, reserved[i]) == 0)
            return true;
    return strncmp(name, "__", 2) == 0;
}

bool check_label(const struct key *key, const struct tree_node *name, const struct tree_node *value,
                 struct config_error *error)
{
    const char *text = name->text;

    if (!strspn(text, LETTERS) || text[strspn(text, LETTERS "0123456789")])
        return type_mismatch(key, name, "a label name of letters, digits and underscores", error);
    if (config_label_is_reserved(text))
        return config_fail(error, name->at,
                           "%s: \"%.60s\" is reserved for the metrics or for Prometheus; choose "
                           "another name",
                           key->path, text);
    if (strlen(text) + strlen(value->text) > MAX_LABEL_BYTES)
        return config_fail(error, name->at, "%s: a label is longer than the limit of %d bytes",
                           key->path, MAX_LABEL_BYTES);
    return true;
}
