/* An ELF file with its DWARF, asked about the addresses of its segments. */
#include "collectors/symbols/reader/program.h"
#include "tests/fuzz/target.h"

#define STEP 24
#define MOST_BYTES 2048

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct answer_text text;
    struct program program = {.memory_bytes = (size_t)16 * 1024 * 1024};
    struct file_facts facts = {0};

    if (!size || !elf_file_open_image(&program.file, memcpy(malloc(size), bytes, size), size))
        return 0;
    program_describe(&program, &facts);
    for (const struct segment *one = facts.segments; one < facts.segments + FACTS_MAX_SEGMENTS;
         one++) {
        for (uint64_t at = 0; at < one->memory_size && at < MOST_BYTES; at += STEP) {
            for (unsigned kind = 0; kind < QUERY_KIND_COUNT; kind++) {
                answer_text_clear(&text);
                program_answer(&program, &(struct query){one->address + at, kind}, false, &SPAN_ALL,
                               &text);
                if (strlen(text.bytes) != text.length)
                    abort();
            }
        }
    }
    program_free(&program);
    return 0;
}
