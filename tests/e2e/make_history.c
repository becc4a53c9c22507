/*
 * usage: make_history FOLDER START_SECONDS MINUTES NODES PODS LOADS [CONFIGURATION [HOST]]
 * Writes the history of a modelled host, on a fake clock, with the agent's own writer and limits.
 * For each minute it prints its start, its load cycles, and the bytes that the folder then takes.
 */
#include <stdlib.h>

#include "agent/base/text.h"
#include "agent/store/history_writer.h"
#include "config/config.h"
#include "tests/unit/modelled_minutes.h"

int main(int count, char **arguments)
{
    const char *yaml = count > 7 ? arguments[7] : "";
    struct buffer frames = {0};
    struct config_error error;
    struct config config;
    int err = 0;

    text_init();
    if (count < 7 || !config_load(&config, yaml, strlen(yaml), NULL, &error))
        return EXIT_FAILURE;

    const struct history_limits limits = {config.storage.retention_ns, config.detail.retention_ns,
                                          config.storage.max_bytes};
    struct history_writer *writer = history_writer_new(arguments[1]);
    long start = strtol(arguments[2], NULL, 10), end = start + 60 * strtol(arguments[3], NULL, 10);
    struct modelled_host host = {strtoul(arguments[4], NULL, 10), strtoul(arguments[5], NULL, 10),
                                 strtoul(arguments[6], NULL, 10), config.detail.enabled, start};

    host.name = count > 8 ? arguments[8] : NULL;
    host.seed += host.name ? summary_head_host(host.name) : 0;
    modelled_host_start(&host);
    for (; !err && start < end; start += 60) {
        double cycles = modelled_host_minute(&host, start * NS_PER_SECOND, &frames);

        err = history_writer_append(writer, &limits, (const uint8_t *)frames.bytes, frames.size);
        printf("%ld %.0f %llu\n", start, cycles,
               (unsigned long long)history_writer_usage(writer).bytes);
    }
    if (err)
        fprintf(stderr, "%s\n", strerror(-err));
    modelled_host_stop(&host);
    history_writer_free(writer);
    buffer_free(&frames);
    config_free(&config);
    return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
