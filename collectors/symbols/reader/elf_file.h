/* One ELF file, which may be stripped, cut or made to hurt. */
#pragma once

#include <gelf.h>

#include "collectors/symbols/protocol.h"

/* A zeroed one is not open, and has no section. */
struct elf_file {
    Elf *elf;
    void *image; /* if it is not mapped from a file */
    struct file_stamp stamp;
    int64_t modified_ns;
    uint8_t build_id[BUILD_ID_SIZE]; /* padded with zeros */
    uint32_t build_id_size;
};

/* Takes over the descriptor, which may be a negative errno. Returns 0 or a negative errno. */
int elf_file_open(struct elf_file *file, int fd);
/* Takes over the memory, which may be NULL. */
bool elf_file_open_image(struct elf_file *file, void *image, size_t size);
void elf_file_close(struct elf_file *file);

/* Goes through the sections that have contents, from NULL until NULL. */
Elf_Scn *elf_file_next_section(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header,
                               const char **name);
/* NULL if there is none. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* NULL if it is NULL, empty or damaged. */
Elf_Data *elf_section_data(Elf_Scn *section);

void elf_file_read_segments(const struct elf_file *file,
                            struct segment segments[FACTS_MAX_SEGMENTS]);
/* The pointer at that address, as it would be if the file were loaded at 0. `stored` is its bytes.
 */
uint64_t elf_file_relocate(const struct elf_file *file, uint64_t address, uint64_t stored);
