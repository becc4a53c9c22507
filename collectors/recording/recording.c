#include "collectors/recording/recording.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

#include "collectors/recording/reader.h"

/* Enough to tell every format by. */
#define SIGNATURE_SIZE 24

int recording_fail(struct recording_reader *reader, int err, const char *format, ...)
{
    va_list arguments;

    if (reader->recording->error[0])
        return err;
    va_start(arguments, format);
    vsnprintf(reader->recording->error, RECORDING_TEXT_SIZE, format, arguments);
    va_end(arguments);
    return err;
}

void recording_warn(struct recording_reader *reader, const char *format, ...)
{
    struct recording *recording = reader->recording;
    va_list arguments;

    if (recording->warning_count == RECORDING_MAX_WARNINGS)
        return;
    va_start(arguments, format);
    vsnprintf(recording->warnings[recording->warning_count++], RECORDING_TEXT_SIZE, format,
              arguments);
    va_end(arguments);
}

struct topology *recording_new_topology(const struct recording_reader *reader)
{
    struct topology *topology = topology_new(reader->host->earlier_topology);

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

static int read_by_content(struct recording_reader *reader)
{
    size_t size = input_fill(&reader->input, SIGNATURE_SIZE);
    const uint8_t *start = input_bytes(&reader->input);

    if (reader->input.err == -EISDIR)
        return recording_fail(reader, -EISDIR,
                              "it is a directory; name a file. Only `report` reads the directories "
                              "that `perf record --threads` writes");
    if (reader->input.err)
        return reader->input.err;
    if (!size)
        return recording_fail(reader, -EINVAL, "the file is empty; record it again");
    if (perf_data_recognise(start, size))
        return perf_data_read(reader);
    if (trace_recognise(start, size))
        return trace_read(reader);
    if (reader->host->recognise_other && reader->host->recognise_other(start, size))
        return reader->host->read_other(reader->host->context, reader);
    if (is_compressed(start, size))
        return recording_fail(reader, -EINVAL, "the file is compressed; unpack it first");
    return recording_fail(reader, -EINVAL, "unknown format; expected a file from `perf record`%s",
                          reader->host->read_other ? ", ibs_monitor or `watch --output`" : "");
}

int recording_read(struct recording *recording, int fd, const struct recording_host *host)
{
    struct recording_reader reader = {.recording = recording, .host = host};
    int err = input_open(&reader.input, fd, host);

    *recording = (struct recording){0};
    if (!err)
        err = read_by_content(&reader);
    /* To a reader, a failed read looks like the end of the file. */
    if (reader.input.err && reader.input.err != -EISDIR) {
        err = reader.input.err;
        recording->error[0] = '\0';
    }
    input_close(&reader.input);
    return err ? recording_fail(&reader, err, "cannot read it: %s", strerror(-err)) : 0;
}
