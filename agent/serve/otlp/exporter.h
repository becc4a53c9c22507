/* Sends the metrics to one OTLP receiver at each interval, on a thread of its own. */
#pragma once

#include "agent/serve/otlp/target.h"
#include "agent/serve/output_context.h"

struct otlp_exporter;

/*
 * libcurl must be loaded. Returns 0 or a negative errno. Once `stop_fd` is readable, it exports
 * once more and ends.
 */
int otlp_exporter_start(struct otlp_exporter **out, const struct output_context *output_context,
                        const struct otlp_target *target, struct destination *destination,
                        int stop_fd);
/* Takes NULL. */
void otlp_exporter_join(struct otlp_exporter *exporter);
