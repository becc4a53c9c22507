/* The bodies of the routes that answer from the history. They run on the worker. */
#pragma once

#include "agent/serve/http/worker.h"

void write_top(const struct output_context *context, struct job *job);
void write_profile(const struct output_context *context, struct job *job);
void write_summary(const struct output_context *context, struct job *job);
void write_overview(const struct output_context *context, struct job *job);
void write_timeline(const struct output_context *context, struct job *job);
/* For `view` of an agent. The body starts as the path to ask for. */
void write_forwarded(const struct output_context *context, struct job *job);
/* For /v1/diff and /v1/explain. */
void write_comparison(const struct output_context *context, struct job *job);
/* Each of these two is a saved stream: of one sum, or of a page of all that is held. */
void write_sum(const struct output_context *context, struct job *job);
void write_page(const struct output_context *context, struct job *job);
/* So is this: the host, and then a page of the summaries that were recorded after a place. */
void write_later_summaries(const struct output_context *context, struct job *job);
