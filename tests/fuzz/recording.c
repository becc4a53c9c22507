#include "tests/fuzz/recording.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/commands/report/report.h"
#include "agent/render/metrics/metrics.h"

int fuzz_recording(const char *signature, const uint8_t *bytes, size_t size)
{
    if (size < strlen(signature) || memcmp(bytes, signature, strlen(signature)) != 0)
        return 0;

    struct report report = {
        .files = calloc(1, sizeof(*report.files)), .file_count = 1, .history = history_new()};
    struct buffer out = {0};
    int fd = memfd_create("recording", 0);

    if (!report.files || !report.history || pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    text_init();
    report.files[0].path = "input";
    report.files[0].fd = fd;
    if (report_read(&report)) {
        report_write_text(&report, &out);
        report_write_json(&report, &out);
        metrics_encode(&(struct metrics_input){&report.summary}, FORMAT_PROTOBUF, &out);
    }
    /* JSON fails on text that is not UTF-8, and on numbers that are not finite. */
    if (out.failed)
        abort();
    buffer_free(&out);
    report_free(&report);
    close(fd);
    return 0;
}
