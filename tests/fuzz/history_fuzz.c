/* Any file can be added up, or copied, as a history. */
#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/text.h"
#include "agent/store/history.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct history *history = history_new();
    int fd = memfd_create("history", 0);
    struct summary sum = {0};
    struct buffer copy = {0};
    int64_t next_ns;

    text_init();
    if (write(fd, bytes, size) != (ssize_t)size || history_add_file(history, fd, "file"))
        abort();
    history_sum(history, &SELECT_ALL, &sum, NULL);
    if (history_copy(history, &(struct history_page){0, SIZE_MAX, true, true}, &copy, &next_ns) ||
        copy.size > size)
        abort();
    buffer_free(&copy);
    summary_free(&sum);
    history_free(history);
    close(fd);
    return 0;
}
