/* The traces of the AMD IBS Toolkit's ibs_monitor: a header of text, then the driver's records. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "collectors/ibs/driver_records.h"
#include "collectors/recording/reader.h"

/* The header quotes a command line, which may be as long as the kernel allows. */
#define MAX_HEADER_BYTES ((uint64_t)8 * 1024 * 1024)
#define LINE_SIZE 512
#define END_OF_HEADER "============================================="

static const char *const titles[IBS_UNIT_COUNT] = {"IBS Op Sample File", "IBS Fetch Sample File"};

bool trace_recognise(const uint8_t *start, size_t size)
{
    for (unsigned unit = 0; unit < IBS_UNIT_COUNT; unit++)
        if (size >= strlen(titles[unit]) && memcmp(start, titles[unit], strlen(titles[unit])) == 0)
            return true;
    return false;
}

/* Keeps only the start of a long line. */
static bool take_line(struct input *input, char line[LINE_SIZE])
{
    for (size_t length = 0; input->offset < MAX_HEADER_BYTES && input_fill(input, 1);) {
        char byte = (char)*input_bytes(input);

        input_advance(input, 1);
        line[length] = '\0';
        if (byte == '\n')
            return true;
        if (length < LINE_SIZE - 1)
            line[length++] = byte;
    }
    return false;
}

/* The first of each key counts, because the free text comes after them. */
static void take_setting(struct recording *recording, char *line, long *version)
{
    const char *key = strsep(&line, ":");

    if (!line)
        return;
    if (strcmp(key, "AMD Processor Family") == 0 && !recording->cpu.family)
        recording->cpu.family = (uint32_t)strtoul(line, NULL, 16);
    else if (strcmp(key, "AMD Processor Model") == 0 && !recording->host_name[0])
        recording->cpu.model = (uint32_t)strtoul(line, NULL, 16);
    else if (strcmp(key, "System name") == 0 && !recording->host_name[0])
        snprintf(recording->host_name, sizeof(recording->host_name), "%s",
                 line + strspn(line, " "));
    else if (strcmp(key, "IBS Op Structure Version") == 0 ||
             strcmp(key, "IBS Fetch Structure Version") == 0)
        *version = strtol(line, NULL, 10);
}

static int read_header(struct recording_reader *reader, enum ibs_unit *unit)
{
    char line[LINE_SIZE] = "";
    long version = 0;

    take_line(&reader->input, line);
    *unit = strncmp(line, titles[IBS_OP], strlen(titles[IBS_OP])) == 0 ? IBS_OP : IBS_FETCH;
    if (strchr(line, '\r'))
        return recording_fail(
            reader, -EINVAL,
            "its line ends were converted, which damages the records too; copy it "
            "again as binary");
    while (!version || strcmp(line, END_OF_HEADER) != 0) {
        take_setting(reader->recording, line, &version);
        if (!take_line(&reader->input, line))
            return recording_fail(
                reader, -EINVAL,
                "the trace's header is cut, or has no version or end within 8 MiB");
    }
    if (version != 1)
        return recording_fail(reader, -EINVAL,
                              "the trace has structure version %ld; only 1 is known", version);
    if (!reader->recording->cpu.family)
        return recording_fail(reader, -EINVAL, "the trace's header names no processor family");
    return 0;
}

static int read_records(struct recording_reader *reader, enum ibs_unit unit)
{
    const struct recording_host *host = reader->host;
    struct ibs_quirks quirks = ibs_quirks_of(&reader->recording->cpu);
    struct input *input = &reader->input;
    size_t record_size = driver_record_size(unit), size;
    struct sample_sink sink = {0};

    while ((size = input_fill(input, record_size)) >= record_size) {
        if (!sink.samples) {
            struct ibs_settings settings = driver_record_settings(unit, input_bytes(input));
            struct sampler_info info = ibs_sampler_info(&settings, &quirks, quirks.usual_caps);
            int err = host->open_sampler(host->context, &info, &sink);

            if (err)
                return err;
        }
        driver_records_decode(unit, &quirks, input_bytes(input), size / record_size, &sink);
        input_advance(input, size - size % record_size);
    }
    if (size)
        recording_warn(reader,
                       "the trace is cut: stopped at byte %" PRIu64 ", in the middle of a record",
                       input->offset);
    return 0;
}

int trace_read(struct recording_reader *reader)
{
    enum ibs_unit unit;

    reader->recording->format = RECORDING_TRACE;
    reader->recording->cpu.vendor = VENDOR_AMD;

    int err = read_header(reader, &unit);

    if (err)
        return err;

    /* A trace names CPUs, but no nodes. */
    struct topology *topology = recording_new_topology(reader);

    err = topology ? reader->host->set_topology(reader->host->context, topology) : -ENOMEM;
    topology_unref(topology);
    return err ? err : read_records(reader, unit);
}
