/* Counts the samples of one perf.data file or trace, as a replay would, into a summary. */
#pragma once

#include "agent/commands/report/report.h"

struct sample_reader;

/* Only the selection's times, which are on the clock of the samples, and its hosts count. Or NULL.
 */
struct sample_reader *sample_reader_new(struct report *report, struct report_file *file,
                                        const struct selection *selection);

/* As in struct recording_host. */
int sample_reader_set_topology(struct sample_reader *reader, struct topology *topology);
int sample_reader_open_sampler(struct sample_reader *reader, const struct sampler_info *info,
                               struct sample_sink *sink);
void sample_reader_take_sideband(struct sample_reader *reader, const struct sideband *sideband);

/* After the last sample, adds all to `sum`. Returns as summary_merge() does. */
int sample_reader_finish(struct sample_reader *reader, struct summary *sum);
/* Takes NULL. */
void sample_reader_free(struct sample_reader *reader);
