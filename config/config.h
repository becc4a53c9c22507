/* The configuration, checked and in plain form. docs/configuration.md describes each key. */
#pragma once

#include <stdio.h>

#include "collectors/api/settings.h"
#include "collectors/host/cpuset.h"
#include "config/error.h"

/* Each is NULL if it is not set. */
struct client_tls {
    char *ca_file;
    char *cert_file;
    char *key_file;
};

enum otlp_histograms {
    HISTOGRAMS_AUTO,
    HISTOGRAMS_EXPONENTIAL,
    HISTOGRAMS_EXPLICIT
};

struct destination_config {
    char *endpoint; /* a URL that parses */
    struct client_tls tls;
    char *headers_file;
    uint64_t interval_ns;
    unsigned histograms; /* enum otlp_histograms */
    bool detail;
};

struct destination_configs {
    struct destination_config *items;
    size_t count;
};

struct cpu_choice {
    enum {
        CPUS_AUTO,
        CPUS_ALL,
        CPUS_LISTED
    } rule;
    struct cpuset listed;
};

#define CONFIG_MAX_PERIOD 2000000000

struct rule_config {
    char *match; /* a regular expression that compiles */
    char *name;  /* may be NULL */
};

enum grouping {
    GROUPING_AUTO,
    GROUPING_LEAF
};

struct cgroups_config {
    bool enabled;
    unsigned grouping; /* enum grouping */
    struct {
        struct rule_config *items;
        size_t count;
    } rules;
    uint64_t limit;
    uint64_t linger_ns;
    char *pod_logs; /* NULL for none */
};

enum detail_reach {
    DETAIL_OFF,
    DETAIL_LOCAL, /* only root and the agent's group get it */
    DETAIL_SERVED /* so do clients that authenticate */
};

struct detail_config {
    unsigned enabled; /* enum detail_reach */
    bool addresses;
    uint64_t stack_depth;
    uint64_t retention_ns;
    uint64_t max_bytes;
};

struct storage_config {
    char *path; /* NULL for none */
    uint64_t retention_ns;
    uint64_t max_bytes;
};

#define CONFIG_STORAGE_PATH "/var/lib/ibs_exporter"
#define CONFIG_CONTROL_SOCKET "/run/ibs_exporter/control"
/* The socket for questions has the control socket's path, and then this. */
#define CONFIG_QUERY_SUFFIX ".http"

struct config {
    bool is_blank; /* the file held nothing, not even `{}` */
    uint64_t window_ns;
    uint64_t history_ns;
    uint64_t history_bytes;
    struct storage_config storage;
    struct pairs labels;
    struct cpu_choice cpus;
    struct string_list web_listen;
    struct string_list allowed_hosts;
    struct string_list open_routes;
    struct string_list grpc_listen;
    char *control_socket; /* NULL for none */
    struct string_list metrics_exclude;
    struct collector_settings collectors;
    struct cgroups_config cgroups;
    struct detail_config detail;
    struct destination_configs push;
    struct destination_configs otlp;
};

#define CONFIG_CPU_NAMES "zen1|zen2|zen3|zen4|zen5|zen6|amd|intel|other"

/* What overrides match. */
struct config_host {
    char name[256];
    const char *cpu; /* the first of CONFIG_CPU_NAMES that fits */
};

/*
 * The defaults, overlaid with a file's bytes and, unless `host` is NULL, with its overrides. The
 * caller frees `config`, even after a failure.
 */
bool config_load(struct config *config, const char *bytes, size_t size,
                 const struct config_host *host, struct config_error *error);
/* False if an event is misspelt, as far as the PMUs under `sysfs` and libpfm4 can tell. */
bool config_check_events(const struct config *config, const char *sysfs,
                         struct config_error *error);
/* Replaces the value of one key, such as "web.listen", with a list from the command line. */
bool config_set_list(struct config *config, const char *key, const struct string_list *values,
                     struct config_error *error);
bool config_set_value(struct config *config, const char *key, const char *value,
                      struct config_error *error);
/*
 * Makes a relative path start at the folder of the file that named it. False if there is no memory.
 */
bool config_resolve_path(char **path, const char *named_in);
bool config_resolve_paths(struct config *config, const char *file);
void config_free(struct config *config);

/* Every key, in one canonical form that loads to the same configuration. False on failure. */
bool config_print(const struct config *config, FILE *out);
/* The keys whose values differ, separated by commas, or NULL. The caller frees it. */
char *config_changes(const struct config *before, const struct config *after,
                     bool only_those_needing_restart);

/* True for the names that our own metrics use, which a constant label may not take. */
bool config_label_is_reserved(const char *name);
