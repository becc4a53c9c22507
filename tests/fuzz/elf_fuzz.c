#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collectors/symbols/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct symbol_table table = {0};
    int fd = memfd_create("program", 0);

    if (pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    symbol_table_read_elf(&table, fd);
    for (uint64_t offset = 0; offset < size; offset += 64) {
        const char *name = symbol_at_offset(&table, offset);

        if (name && strlen(name) > SYMBOLS_MAX_NAME_BYTES)
            abort();
    }
    symbol_table_free(&table);
    close(fd);
    return 0;
}
