#include "agent/commands/command.h"
#include "collectors/base/macros.h"

extern const struct command check_config_command, diff_command, doctor_command, events_command,
    explain_command, help_command, version_command, pause_command, report_command, resume_command,
    selftest_command, stat_command, top_command, view_command, watch_command;

const struct command *const commands[] = {
    &explain_command,  &report_command,       &diff_command,   &view_command, &doctor_command,
    &selftest_command, &check_config_command, &events_command, &stat_command, &top_command,
    &watch_command,    &pause_command,        &resume_command, &help_command, &version_command};
const size_t command_count = ARRAY_LENGTH(commands);
