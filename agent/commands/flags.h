/* The command line. Each command has a `struct options` of its own, which its flags fill in. */
#pragma once

#include <stdbool.h>

#include "collectors/host/files.h"
#include "config/config.h"

/* The first member of every `struct options`. Each text there points into argv. */
struct arguments {
    bool help;
    struct string_list operands; /* ends with NULL */
    size_t operands_after_dashes;
};

enum flag_kind {
    FLAG_SWITCH, /* bool */
    FLAG_VALUE,  /* const char *; the last one wins */
    FLAG_LIST,   /* struct string_list */
};

struct flag {
    const char *name;
    enum flag_kind kind;
    size_t offset;          /* in the options */
    const char *value_name; /* "a|b" allows only those */
    const char *help;
    const char *preset; /* of a FLAG_VALUE; may be NULL */
};

#define OPTION(member) offsetof(struct options, member)

/* Flags that several commands take. */
/* clang-format off */
#define FLAG_FORMAT(member, formats) \
    {"format", FLAG_VALUE, OPTION(member), formats, "how to print (text)", "text"}
#define FLAG_CONFIG_FILE(member) \
    {"config.file", FLAG_VALUE, OPTION(member), "FILE", .help = "YAML configuration; flags beat it"}
#define FLAG_WEB_CONFIG_FILE(member) \
    {"web.config.file", FLAG_VALUE, OPTION(member), "FILE", \
     .help = "TLS and passwords, for HTTP and gRPC"}
#define FLAG_CONTROL_SOCKET(member) \
    {"control.socket", FLAG_VALUE, OPTION(member), "PATH", \
     .help = "the agent's (" CONFIG_CONTROL_SOCKET ")"}
#define FLAG_HOST_NAME(member) \
    {"host.name", FLAG_VALUE, OPTION(member), "NAME", \
     .help = "for overrides, streams and OTLP (this host's name)"}
#define FLAG_HEADERS_FILE(member) \
    {"headers-file", FLAG_VALUE, OPTION(member), "FILE", .help = "send these lines of `Name: value`"}

/* For a struct roots. */
#define FLAGS_SYSFS_AND_PROCFS(member) \
    {"path.sysfs", FLAG_VALUE, OPTION(member) + offsetof(struct roots, sysfs), "DIR", \
     "where sysfs is mounted (/sys)", "/sys"}, \
    {"path.procfs", FLAG_VALUE, OPTION(member) + offsetof(struct roots, procfs), "DIR", \
     "where procfs is mounted (/proc)", "/proc"}
#define FLAGS_ROOTS(member) \
    FLAGS_SYSFS_AND_PROCFS(member), \
    {"path.devfs", FLAG_VALUE, OPTION(member) + offsetof(struct roots, devfs), "DIR", \
     "where the devices are (/dev)", "/dev"}

/* For a struct client_tls. */
#define FLAGS_TLS(member) \
    {"tls.ca-file", FLAG_VALUE, OPTION(member) + offsetof(struct client_tls, ca_file), "FILE", \
     .help = "trust these certificates, not the system's"}, \
    {"tls.cert-file", FLAG_VALUE, OPTION(member) + offsetof(struct client_tls, cert_file), "FILE", \
     .help = "present this certificate"}, \
    {"tls.key-file", FLAG_VALUE, OPTION(member) + offsetof(struct client_tls, key_file), "FILE", \
     .help = "and its key"}
/* clang-format on */

/* False, having said why, if they do not go together. */
bool flags_check_tls(const struct client_tls *tls);

struct command;

/*
 * Fills in zeroed options from the arguments after the command's name, or says what is wrong and
 * returns the exit status. Free what they point to either way.
 */
int flags_parse(void *options, const struct command *command, char **arguments);
void flags_free(void *options, const struct command *command);
void flags_print_help(const struct command *command);
