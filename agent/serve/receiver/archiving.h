/* Puts an agent's summaries into the archive, and says on standard error what stands in the way. */
#pragma once

#include "agent/store/archive_writer.h"
#include "ibs/v1/telemetry.pb-c.h"

/* As archive_claim(). */
int archiving_begin(struct archive_writer *archive, const Ibs__V1__Host *host,
                    struct archive_claim *claim);
/* As archive_append(), but a summary that is refused is no failure, or it would block the rest. */
int archiving_take(struct archive_claim *claim, const uint8_t *frames, size_t size);
/* At most a few lines a second, since a whole fleet tries again and again. */
void archiving_complain(const char *host, const char *problem);
