/* What a command is. docs/contributing.md walks through adding one. */
#pragma once

#include "agent/base/exit_status.h"
#include "agent/base/json.h"
#include "agent/commands/flags.h"

struct example {
    const char *purpose, *line;
};

struct command {
    const char *name; /* "" for the agent */
    const char *operands;
    size_t min_operands, max_operands;
    bool operands_are_command; /* so no flag of ours follows the first */
    const char *summary;
    const struct example *examples; /* ends with one that has no line */
    size_t options_size;
    const struct flag *flags;       /* ends with one that has no name */
    const char *const *short_flags; /* those that also go by their first letter; may be NULL */
    /* Returns an exit status. */
    int (*run)(const void *options);
};

extern const struct command agent_command;
/* All but the agent, in list.c. */
extern const struct command *const commands[];
extern const size_t command_count;

/* NULL, having said so, if there is none. */
const struct command *command_find(const char *name);
void command_print_help(const struct command *command);

/* Each prints and releases, and returns an exit status. A document is NULL if memory ran out. */
int command_print(struct buffer *out);
int command_print_json(json_t *document);

/* Prints one line on standard error, behind the program's name, and returns `status`. */
__attribute__((format(printf, 2, 3))) int command_fail(int status, const char *format, ...);
