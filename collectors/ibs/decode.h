/*
 * The one IBS decoder. The hardware delivers every register whatever its valid bits say, and the
 * kernel corrects no erratum in them, so all of those rules are here.
 */
#pragma once

#include "collectors/api/sample.h"
#include "collectors/host/cpu_model.h"

/* What the capability word does not tell. */
struct ibs_quirks {
    uint32_t usual_caps;      /* of this generation, for when a sample carries none */
    bool before_zen;          /* the registers differ, and only mode and code address are decoded */
    bool milan_errata;        /* 1197, 1238, 1293 and 1347 */
    bool maybe_milan;         /* so nothing tells how to read the page size of a fetch */
    bool no_line_state;       /* Zen 3 cannot tell a modified line from an owned one */
    bool fetch_needs_address; /* from Zen 6, fetch results are valid only with PhyAddrValid */
};

struct ibs_quirks ibs_quirks_of(const struct cpu_model *cpu);
/*
 * For a recording that does not name its CPU. It trusts no field that such a CPU might get wrong.
 */
struct ibs_quirks ibs_quirks_guess(uint32_t caps);

struct ibs_op_registers {
    uint64_t ctl, rip, data, data2, data3, physical, linear;
};

struct ibs_fetch_registers {
    uint64_t ctl, linear, extended;
};

/*
 * Each adds to a sample that has only its period, time and origin, and returns false if the
 * registers hold no sample. An op's physical address may be preset to one found some other way:
 * it stands only if the registers have a valid virtual address and no physical one.
 */
bool ibs_decode_op(const struct ibs_op_registers *registers, uint32_t caps,
                   const struct ibs_quirks *quirks, struct sample *sample);
bool ibs_decode_fetch(const struct ibs_fetch_registers *registers, uint32_t caps,
                      const struct ibs_quirks *quirks, struct sample *sample);
