/* Opens an event without getting in the way of KVM's guests. */
#pragma once

#include "collectors/api/platform.h"

/*
 * Whether KVM hands the cores' counters over to its guests. It then refuses to create a VM while
 * any event on them would count guests.
 */
bool perf_guests_own_counters(const char *sysfs);

/* As `open_event` in struct platform, but leaves out guests that own their counters. */
int perf_open(const struct platform *platform, const struct perf_request *request, int leader);
