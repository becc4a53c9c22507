/*
 * The records of the AMD IBS Toolkit's driver, as its devices give them and its traces hold them.
 */
#pragma once

#include "collectors/ibs/unit.h"

#define DRIVER_OP_RECORD_SIZE 104
#define DRIVER_FETCH_RECORD_SIZE 64

static inline size_t driver_record_size(enum ibs_unit unit)
{
    return unit == IBS_OP ? DRIVER_OP_RECORD_SIZE : DRIVER_FETCH_RECORD_SIZE;
}

/* How the unit was set up when it took this record. */
struct ibs_settings driver_record_settings(enum ibs_unit unit, const uint8_t *record);

/* Delivers `count` records. They have no capability word, so the generation's usual one serves. */
void driver_records_decode(enum ibs_unit unit, const struct ibs_quirks *quirks,
                           const uint8_t *records, size_t count, const struct sample_sink *sink);
