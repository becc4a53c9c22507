/* Where the BPF programs lie that are loaded now. Records tell of later ones; kallsyms has no
 * sizes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bpf_programs {
    struct bpf_program {
        uint64_t start, size;
        char prefix[32]; /* of its name in kallsyms */
    } * items;
    size_t count;
};

/* Appends to a zeroed list. It finds none without CAP_SYS_ADMIN. Release `items` with free(). */
void bpf_programs_list(struct bpf_programs *programs);
