/* Faults of kernels and of silicon through which IBS can harm its host. */
#pragma once

#include "collectors/api/platform.h"
#include "collectors/base/health.h"

/*
 * From Linux 6.14 to 7.0, the IBS handler checks permissions inside the NMI for each sample that
 * has raw registers, which can crash the host. `version` is as from kernel_version_parse().
 */
bool ibs_raw_is_unsafe_in(unsigned version);
/* The same for this host, whose older kernel may have been given that code. */
bool ibs_raw_is_unsafe(const struct platform *platform);

/* Erratum 1215: a sample that is due as the core falls asleep raises an NMI that nobody claims. */
bool ibs_has_stray_nmis(const struct cpu_model *cpu);
/* HEALTH_OK, unless such an NMI can come and the kernel is set to panic at it. */
struct health ibs_nmi_obstacle(const struct platform *platform);
