#include "agent/commands/config_file.h"

#include "config/tree.h"

bool config_file_read(struct buffer *bytes, const char *path, struct buffer *problem)
{
    /* One byte more than the limit is enough to know that a file is past it. */
    int err = path ? buffer_add_file(bytes, strcmp(path, "-") == 0 ? "/dev/stdin" : path,
                                     TREE_MAX_BYTES + 1)
                   : 0;

    if (err)
        buffer_printf(problem, "%s: cannot read the file: %s", path, strerror(-err));
    return !err;
}

bool config_file_parse(struct config *config, const struct buffer *bytes, const char *path,
                       const struct options *options, struct buffer *problem)
{
    struct config_error error;

    if (!config_load(config, bytes->bytes ? bytes->bytes : "", bytes->size, &error) ||
        !config_check_events(config, options->roots.sysfs, &error)) {
        buffer_printf(problem, "%s:%zu:%zu: %s", path ? path : "defaults", error.at.line,
                      error.at.column, error.message);
        return false;
    }
    if (options->web_listen.count &&
        !config_override(config, "web.listen", &options->web_listen, &error)) {
        buffer_printf(problem, "--web.listen-address: %s", error.message);
        return false;
    }
    if (options->grpc_listen.count &&
        !config_override(config, "grpc.listen", &options->grpc_listen, &error)) {
        buffer_printf(problem, "--grpc.listen-address: %s", error.message);
        return false;
    }
    /* Not for check-config, which prints paths as they were written. */
    if (options->config_file && !config_resolve_paths(config, options->config_file)) {
        buffer_add_text(problem, "out of memory");
        return false;
    }
    if (options->control_socket &&
        !config_override_value(config, "control.socket", options->control_socket, &error)) {
        buffer_printf(problem, "--control.socket: %s", error.message);
        return false;
    }
    return true;
}
