#include "collectors/recording/recording.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "collectors/recording/reader.h"

/* Enough to tell every format by. */
#define SIGNATURE_SIZE 24

int reading_fail(struct reading *reading, int err, const char *format, ...)
{
    va_list arguments;

    if (reading->recording->error[0])
        return err;
    va_start(arguments, format);
    vsnprintf(reading->recording->error, RECORDING_TEXT_SIZE, format, arguments);
    va_end(arguments);
    return err;
}

void reading_warn(struct reading *reading, const char *format, ...)
{
    struct recording *recording = reading->recording;
    va_list arguments;

    if (recording->warning_count == RECORDING_MAX_WARNINGS)
        return;
    va_start(arguments, format);
    vsnprintf(recording->warnings[recording->warning_count++], RECORDING_TEXT_SIZE, format,
              arguments);
    va_end(arguments);
}

struct topology *reading_new_topology(const struct reading *reading)
{
    struct topology *topology = topology_new(reading->host->earlier_topology);

    /* An earlier file says nothing about this one's CPUs. */
    for (uint32_t cpu = 0; topology && cpu < topology->cpu_end; cpu++)
        topology->node_of_cpu[cpu] = NODE_UNKNOWN;
    for (uint16_t node = 0; topology && node < topology->node_count; node++)
        topology->nodes[node] = (struct node){.id = topology->nodes[node].id, .socket = ID_UNKNOWN};
    return topology;
}

static bool is_compressed(const uint8_t *start, size_t size)
{
    static const char *const signatures[] = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zXZ", "BZh",
                                             "PK\3\4"};

    for (size_t i = 0; i < ARRAY_LENGTH(signatures); i++)
        if (size >= strlen(signatures[i]) &&
            memcmp(start, signatures[i], strlen(signatures[i])) == 0)
            return true;
    return false;
}

static int read_by_content(struct reading *reading)
{
    size_t size = input_fill(&reading->input, SIGNATURE_SIZE);
    const uint8_t *start = input_bytes(&reading->input);

    if (reading->input.err == -EISDIR)
        return reading_fail(reading, -EISDIR,
                            "it is a directory; name a file. Only `report` reads the directories "
                            "that `perf record --threads` writes");
    if (reading->input.err)
        return reading->input.err;
    if (!size)
        return reading_fail(reading, -EINVAL, "the file is empty; record it again");
    if (perf_data_recognise(start, size))
        return perf_data_read(reading);
    if (trace_recognise(start, size))
        return trace_read(reading);
    if (reading->host->recognise_other && reading->host->recognise_other(start, size))
        return reading->host->read_other(reading->host->context, reading);
    if (is_compressed(start, size))
        return reading_fail(reading, -EINVAL, "the file is compressed; unpack it first");
    return reading_fail(reading, -EINVAL, "unknown format; expected a file from `perf record`%s",
                        reading->host->read_other ? ", ibs_monitor or `watch --output`" : "");
}

int recording_read(struct recording *recording, int fd, const struct recording_host *host)
{
    struct reading reading = {.recording = recording, .host = host};
    int err = input_open(&reading.input, fd, host);

    *recording = (struct recording){0};
    if (!err)
        err = read_by_content(&reading);
    /* To a reader, a failed read looks like the end of the file. */
    if (reading.input.err && reading.input.err != -EISDIR) {
        err = reading.input.err;
        recording->error[0] = '\0';
    }
    input_close(&reading.input);
    return err ? reading_fail(&reading, err, "cannot read it: %s", strerror(-err)) : 0;
}
