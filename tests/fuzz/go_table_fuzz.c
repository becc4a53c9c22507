#include "collectors/symbols/reader/go_table.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct go_table table;
    int line;

    for (uint64_t at = 0; go_table_parse(&table, bytes, size) && at < 256; at += 3) {
        const char *name = go_table_function(&table, table.text_start + at, &SPAN_ALL);
        const char *file = go_table_line(&table, table.text_start + at, &line);

        if ((name && strlen(name) >= size) || (file && (strlen(file) >= size || line <= 0)))
            abort();
    }
    return 0;
}
