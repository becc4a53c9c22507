/* Puts the wants to the reader, the heaviest first and within a share of one core. */
#pragma once

#include "collectors/symbols/process_maps.h"
#include "collectors/symbols/reader_socket.h"
#include "collectors/symbols/wants.h"

enum lookup_progress {
    LOOKUPS_LEARNED, /* the wants are cleared, so describe the waiting samples again */
    LOOKUPS_WAITING, /* for the reader, or for the budget */
    LOOKUPS_STUCK,   /* nothing more will come for them */
};

/* Set the first six in a zeroed one, and the supply of the reader. */
struct lookups {
    struct processes *processes;
    struct code_files *files;
    bool is_live, has_budget;
    int64_t wall_ns, wall_less_monotonic_ns, recorded_wall_ns;
    struct reader_socket reader;

    struct map wants;
    uint64_t round;  /* it changes whenever objects may have been looked up */
    int64_t debt_ns; /* CPU time that was spent ahead of the budget */
    uint64_t repaid_ns, resume_ns;

    /* The lookup that the reader is at. */
    bool is_asking;
    struct lookup lookup;
    struct code_object *object; /* NULL for maps */
    struct process_maps maps;
    uint64_t asked_ns;
};

/* Works until the deadline at most. `is_last_chance` says that the samples cannot wait longer. */
enum lookup_progress lookups_run(struct lookups *lookups, uint64_t deadline_ns,
                                 bool is_last_chance);
/* True while so much has been spent that what can do without a lookup should. */
bool lookups_are_scarce(const struct lookups *lookups);
/* Ends a reader that has lived long enough, which gives its memory back. */
void lookups_rest(struct lookups *lookups);
void lookups_free(struct lookups *lookups);
