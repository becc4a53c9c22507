/* The flags of an archive. */
#pragma once

#include "agent/commands/command.h"
#include "agent/store/archive_writer.h"

struct storage_options {
    const char *path, *retention, *detail_retention, *max_size, *max_hosts;
};

/* clang-format off */
#define STORAGE_OPTION(member, field) (OPTION(member) + offsetof(struct storage_options, field))
#define FLAGS_STORAGE(member) \
    {"storage.path", FLAG_VALUE, STORAGE_OPTION(member, path), "DIR", \
     .help = "keep an archive here: a history for each host"}, \
    {"storage.retention", FLAG_VALUE, STORAGE_OPTION(member, retention), "DURATION", \
     .help = "how much of each host's time it keeps (30d)"}, \
    {"storage.detail-retention", FLAG_VALUE, STORAGE_OPTION(member, detail_retention), "DURATION", \
     .help = "the same for names of processes, code and data (7d)"}, \
    {"storage.max-size", FLAG_VALUE, STORAGE_OPTION(member, max_size), "SIZE", \
     .help = "the most disk space for each host (1GiB)"}, \
    {"storage.max-hosts", FLAG_VALUE, STORAGE_OPTION(member, max_hosts), "N", \
     .help = "further hosts are refused (4096)"}
/* clang-format on */

/* Each returns an exit status, having said what is wrong. */
int storage_options_parse(const struct storage_options *options, struct archive_limits *limits);
int storage_options_open(const struct storage_options *options, const struct archive_limits *limits,
                         struct archive_writer **archive);
