/* The Accept and Accept-Encoding headers. Either may be NULL. */
#pragma once

#include "agent/render/metrics/metrics.h"

/* Text, if nothing that we have is asked for: a scrape is never refused over this. */
enum metrics_format negotiate_format(const char *accept);
bool negotiate_gzip(const char *accept_encoding);

const char *negotiate_content_type(enum metrics_format format);
