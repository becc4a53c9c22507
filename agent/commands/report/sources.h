/* Opens a report's sources, so that none of them is parsed with privileges. */
#pragma once

#include "agent/commands/flags.h"
#include "agent/commands/report/report.h"
#include "config/config.h"

struct source_options {
    const char *symfs;
    const char *control_socket, *storage_path;
    struct client_tls tls;
    const char *headers_file;
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): `member` is a designator. */
#define FLAGS_SOURCES(member) \
    {"symfs", FLAG_VALUE, OPTION(member) + offsetof(struct source_options, symfs), "DIR", \
     .help = "look for the recorded programs under this folder (/)"}, \
    FLAG_CONTROL_SOCKET(member.control_socket), \
    {"storage.path", FLAG_VALUE, OPTION(member) + offsetof(struct source_options, storage_path), \
     "DIR", .help = "this host's history, for when no agent answers (" CONFIG_STORAGE_PATH ")"}, \
    FLAGS_TLS(member.tls), \
    FLAG_HEADERS_FILE(member.headers_file)
/* NOLINTEND(bugprone-macro-parentheses) */
/* clang-format on */

/* Each returns an exit status, having said what is wrong. */
int sources_check_usage(const struct source_options *options, size_t operand_count);
/*
 * For a report that has its ranking, and is otherwise zeroed. With no operand, the source is the
 * agent of this host, or else its history folder. Close it either way.
 */
int sources_open(struct report *report, const struct source_options *options, char *const *operands,
                 size_t count);
/* Once every report has its sources. */
int sources_drop_privileges(void);
/* Frees the report too. */
void sources_close(struct report *report);
