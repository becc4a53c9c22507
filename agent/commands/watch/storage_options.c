#include "agent/commands/watch/storage_options.h"

#include <errno.h>
#include <stdlib.h>

#include "agent/base/clock.h"
#include "config/units.h"

#define NS_PER_DAY (24 * (uint64_t)NS_PER_HOUR)

int storage_options_parse(const struct storage_options *options, struct archive_limits *limits)
{
    const struct {
        const char *name, *text;
        const struct quantity *quantity;
        uint64_t *value, usual, least, most;
    } flags[] = {
        {"retention", options->retention, &quantity_duration, &limits->each.retention_ns,
         30 * NS_PER_DAY, NS_PER_HOUR, 400 * NS_PER_DAY},
        {"detail-retention", options->detail_retention, &quantity_duration,
         &limits->each.detail_retention_ns, 7 * NS_PER_DAY, NS_PER_MINUTE, 400 * NS_PER_DAY},
        {"max-size", options->max_size, &quantity_size, &limits->each.max_bytes, UINT64_C(1) << 30,
         1 << 20, UINT64_C(1) << 40},
        {"max-hosts", options->max_hosts, &quantity_count, &limits->max_hosts, 4096, 1, 65536}};

    for (size_t i = 0; i < ARRAY_LENGTH(flags); i++) {
        char least[UNITS_TEXT_SIZE], most[UNITS_TEXT_SIZE];

        *flags[i].value = flags[i].usual;
        if (flags[i].text && !options->path)
            return command_fail(EXIT_USAGE, "--storage.%s limits an archive; add --storage.path",
                                flags[i].name);
        if (flags[i].text && (!flags[i].quantity->parse(flags[i].text, flags[i].value) ||
                              *flags[i].value < flags[i].least || *flags[i].value > flags[i].most))
            return command_fail(EXIT_USAGE, "--storage.%s: expected %s to %s, not \"%s\"",
                                flags[i].name, flags[i].quantity->format(flags[i].least, least),
                                flags[i].quantity->format(flags[i].most, most), flags[i].text);
    }
    return EXIT_SUCCESS;
}

int storage_options_open(const struct storage_options *options, const struct archive_limits *limits,
                         struct archive_writer **archive)
{
    int err = options->path ? archive_writer_open(archive, options->path, limits) : 0;

    if (err == -EWOULDBLOCK || err == -ENOTEMPTY)
        return command_fail(EXIT_FAILURE, "%s: %s; choose another folder", options->path,
                            err == -ENOTEMPTY ? "it is the history of one agent"
                                              : "another collector or an agent writes there");
    return err ? command_fail(EXIT_FAILURE, "%s: %s; it must be a folder that this user may write",
                              options->path, strerror(-err))
               : EXIT_SUCCESS;
}
