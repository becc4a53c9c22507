/* Reads a saved stream as a recording, with its errors and warnings. */
#pragma once

#include "agent/commands/report/report.h"
#include "agent/wire/saved_stream.h"
#include "collectors/recording/reader.h"

/* Adds it to `sum`. Returns 0 or a negative errno, as the readers of recordings do. */
int read_saved(struct recording_reader *input, struct report_file *file, struct saved_runs *runs,
               struct summary *sum);

/* After the last file: adds to its warnings what is wrong with all of them together. */
void read_saved_warn(const struct saved_runs *runs, struct recording *last);
