/* A collector trusts no agent, so it reads each summary before it keeps it. */
#pragma once

#include "agent/wire/summary_frame.h"

/*
 * Returns 0 if the frames are those of one minute or hour of that host and name no other, and gives
 * the head of its counts. Otherwise -EBADMSG or -ENOMEM.
 */
int archive_check_summary(const char *host, const uint8_t *frames, size_t size,
                          struct summary_head *head);
