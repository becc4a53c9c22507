/* The kernel's summary of a memory access, for samples that have no raw registers. */
#pragma once

#include "collectors/api/sample.h"

/* Adds to a sample from its DATA_SRC and WEIGHT. Either may be 0. */
void data_source_decode(uint64_t data_source, uint64_t weight, bool from_ibs,
                        struct sample *sample);
