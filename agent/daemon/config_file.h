/* The configuration as a command gets it: from a file, then from flags. */
#pragma once

#include "agent/base/buffer.h"
#include "collectors/host/files.h"
#include "config/config.h"

/* The flags that bear on it. All but `roots` may be empty. */
struct config_flags {
    const char *file;
    const char *host_name, *cpu; /* what overrides match */
    struct roots roots;
    struct string_list web_listen, grpc_listen;
    const char *control_socket, *storage_path;
};

/*
 * Reading is apart from parsing, so that the agent can read with its privileges and parse without.
 * Each returns false and leaves one line in `problem`. A NULL path reads as an empty file.
 */
bool config_file_read(struct buffer *bytes, const char *path, struct buffer *problem);

/* The caller frees `config`, even after a failure. */
bool config_file_parse(struct config *config, const struct buffer *bytes, const char *path,
                       const struct config_flags *flags, const struct config_host *host,
                       struct buffer *problem);

/* False if a reload cannot get from the one to the other. */
bool config_file_may_follow(const struct config *running, const struct config *wanted,
                            struct buffer *problem);

/* This machine, unless flags say otherwise. */
struct config_host config_file_host(const struct config_flags *flags);
