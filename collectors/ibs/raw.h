/* IBS's registers, as the raw payload of a perf sample holds them. */
#pragma once

#include "collectors/ibs/unit.h"
#include "collectors/perf/decode.h"

/* `quirks` must outlive the decoder and its copies. */
void ibs_use_raw_registers(struct perf_decoder *decoder, enum ibs_unit unit,
                           const struct ibs_quirks *quirks);
