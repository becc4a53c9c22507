#include <sys/mman.h>
#include <unistd.h>

#include "agent/base/demangle.h"
#include "collectors/symbols/table.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct symbol_table table = {0};
    char room[DEMANGLED_SIZE];
    int fd = memfd_create("program", 0);

    if (pwrite(fd, bytes, size, 0) != (ssize_t)size)
        abort();
    symbol_table_read_elf(&table, fd);
    for (uint64_t offset = 0; offset < size; offset += 64) {
        const char *name = symbol_at_offset(&table, offset);

        if (name && strlen(demangle(name, room)) >= DEMANGLED_SIZE)
            abort();
    }
    symbol_table_free(&table);
    close(fd);
    return 0;
}
