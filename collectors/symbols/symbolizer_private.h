/* Shared by the files that make up the symbolizer. */
#pragma once

#include "collectors/symbols/caveats.h"
#include "collectors/symbols/symbolizer.h"

#define THREAD_CACHE_SIZE 1024
#define MAX_ANCESTORS 16
#define ADDRESS_NAME_SIZE 320
#define CALLERS_BYTES ((size_t)16 * 1024)

struct code_names {
    const char *symbol, *object, *build_id, *source;
    const char *caveat, *line_caveat;
    uint64_t offset;
    bool has_name, is_mapped, is_generated;
    char address_name[ADDRESS_NAME_SIZE];
};

/* What a recording lists for a path. In two containers, or at two times, that can be two files. */
struct listed_file {
    uint8_t build_id[BUILD_ID_SIZE];
    uint64_t inode, generation; /* of its last mapping */
    bool is_ambiguous;
};

struct symbolizer {
    struct symbolizer_plan plan;
    struct processes processes;
    struct code_files files;
    struct lookups lookups;
    uint64_t now_ns, tidied_ns;
    uint64_t gap_ns; /* when records may last have been missed */
    struct code_object *kernel, *bpf;

    /* Of this machine. */
    struct map residents; /* by cgroup id, the pid of one that lives there */
    struct thread_kind {
        int32_t tid;
        bool is_vcpu;
        uint64_t checked_ns;
    } threads[THREAD_CACHE_SIZE];

    /* Of a recording. */
    struct map listed_files; /* by path */
    struct locator kernel_locator;

    /* For the texts of the last sample. */
    struct code_names code;
    char callers[CALLERS_BYTES];
};

/* The naming of one sample. */
struct inquiry {
    struct symbolizer *symbolizer;
    const struct sample *sample;
    struct process *process; /* NULL if it has none, or there is no room */
    struct waiter waiter;
    bool is_complete;
};

/* An address in a file. */
struct place {
    struct code_object *object;
    uint64_t address; /* the file's own */
    uint64_t bias;    /* that was taken from the process's address */
};

/* locate.c: from an address to a mapping and a place. Each notes the lookups that it lacks. */

void inquiry_refresh_maps(struct inquiry *inquiry, bool needs_data);
/* With `must_exist`, one that is missing has the process's maps read. NULL if there is none. */
struct mapping *inquiry_find_mapping(struct inquiry *inquiry, uint64_t address,
                                     enum mapping_kind kind, bool must_exist);
/* The object of a mapping of code, once its file is known. Otherwise NULL, and why. */
struct code_object *inquiry_identify(struct inquiry *inquiry, struct mapping *mapping,
                                     const char **caveat);
/* Finds the ELF file whose segments hold the address, by the mappings of code around it. */
const struct mapping *inquiry_find_image(struct inquiry *inquiry, uint64_t address,
                                         struct place *place);
/* The same for one mapping. */
bool inquiry_is_in_image(struct inquiry *inquiry, struct mapping *mapping, enum mapping_kind kind,
                         uint64_t address, struct place *place);
/* False, for now, if what is known of an object that changes is older than the sample. */
bool inquiry_is_fresh(struct inquiry *inquiry, struct code_object *object);
/* NULL if the answer is still to come. The object must have its file. */
const struct known_name *inquiry_ask(struct inquiry *inquiry, struct code_object *object,
                                     enum query_kind kind, uint64_t address);

/* code_names.c */
void name_code(struct inquiry *inquiry, uint64_t address, enum cpu_mode mode, bool is_caller,
               bool with_line, struct code_names *names);
/* callers.c: gives frames, or NULL. The sample's own code has been named. */
const char *name_callers(struct inquiry *inquiry);
/* data_names.c */
void name_data(struct inquiry *inquiry, struct sample_names *names);
/* process_names.c */
bool is_vcpu_name(const char *name);
