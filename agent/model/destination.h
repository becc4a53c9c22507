/* How an output that sends is doing at one endpoint. Its own thread changes the cells. */
#pragma once

#include <stdatomic.h>

#define DESTINATION_CELLS 8

struct destination {
    const char *output; /* static; it says what the cells mean */
    atomic_uint_fast64_t cells[DESTINATION_CELLS];
    char endpoint[];
};

enum push_cell {
    PUSH_CONNECTED,
    PUSH_FAILURES
};

enum export_result {
    EXPORT_SUCCESS,
    EXPORT_PARTIAL,
    EXPORT_RETRIED,
    EXPORT_DROPPED,
    EXPORT_RESULT_COUNT
};

enum otlp_cell {
    OTLP_REJECTED_POINTS,
    OTLP_EXPORTS /* [export_result] */
};
