/* Adds a window of the stream to a summary. */
#pragma once

#include "agent/wire/groups_decode.h"

/*
 * `host` is the one that sent it. With `pending` NULL, its groups are left out. Returns as
 * summary_merge() does, or -EBADMSG and changes nothing.
 */
int window_decode(struct summary *summary, const Ibs__V1__Window *window,
                  const struct host_info *host, struct pending_groups *pending);

/* False for one that window_decode() would refuse. */
bool window_is_sound(const Ibs__V1__Window *window);

int64_t window_end_ns(const Ibs__V1__Window *window);
