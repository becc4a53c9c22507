/* The commands, and the flags that they take. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "agent/base/json.h"
#include "collectors/host/files.h"
#include "config/config.h"

/* Beside EXIT_SUCCESS and EXIT_FAILURE. */
#define EXIT_USAGE 2

/* Every value points into argv. */
struct options {
    bool help;
    bool version;
    const char *config_file;
    struct string_list web_listen;
    struct string_list grpc_listen;
    const char *web_config_file;
    const char *control_socket;
    const char *host_name;
    const char *cpu;
    const char *reload_from;
    bool open_files;
    const char *replay;
    bool replay_loop;
    struct roots roots;
    const char *log_level;
    const char *log_format;
    const char *format; /* NULL for the default */
    const char *count;
    bool history;
    const char *output;
    struct client_tls tls;
    const char *headers_file;
    struct string_list require;
    struct string_list events;
    const char *by;
    const char *pid;
    const char *period;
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
    size_t offset;          /* in struct options */
    const char *value_name; /* "a|b" allows only those */
    const char *help;
};

#define OPTION(member) offsetof(struct options, member)

struct command {
    const char *name; /* "" for the agent */
    const char *operands;
    size_t min_operands, max_operands;
    bool operands_are_command; /* so no flag of ours follows the first */
    const char *summary;
    const struct flag *const *flags; /* ends with NULL */
    const char *const *short_flags;  /* those that also go by their first letter; may be NULL */
    int (*run)(const struct options *options);
};

extern const struct command agent_command;
extern const struct command check_config_command;
extern const struct command doctor_command;
extern const struct command events_command;
extern const struct command pause_command;
extern const struct command report_command;
extern const struct command resume_command;
extern const struct command selftest_command;
extern const struct command stat_command;
extern const struct command top_command;
extern const struct command watch_command;

/* All but the agent. */
extern const struct command *const commands[];
extern const size_t command_count;

/* Flags that several commands take. */
extern const struct flag flag_config_file, flag_control_socket, flag_web_config_file,
    flag_host_name, flag_sysfs, flag_procfs, flag_devfs, flag_ca_file, flag_cert_file,
    flag_key_file, flag_headers_file;

/*
 * Parses the arguments after the command's name, or says what is wrong. Free `options` either way.
 */
bool options_parse(struct options *options, const struct command *command, char **arguments);
/* "text", unless a flag says otherwise. */
bool options_format_is(const struct options *options, const char *format);
void options_free(struct options *options);
void command_print_help(const struct command *command);

/* Each prints and releases, and returns an exit status. A document is NULL if memory ran out. */
int command_print(struct buffer *out);
int command_print_json(json_t *document);
/* Prints one line on standard error, behind the program's name, and returns `status`. */
__attribute__((format(printf, 2, 3))) int command_fail(int status, const char *format, ...);
