/* What the main process itself uses. */
#pragma once

/* Each is NaN if it could not be read. */
struct process_usage {
    double cpu_seconds;
    double resident_bytes;
    double virtual_bytes;
    double open_descriptors;
    double max_descriptors;
};

struct process_usage process_usage_read(void);
