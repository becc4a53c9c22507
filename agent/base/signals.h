#pragma once

#include <stdbool.h>

/*
 * Sends SIGTERM, SIGINT and perhaps SIGHUP to a signalfd, and ignores SIGPIPE. Call it before any
 * thread.
 */
int signals_take(bool with_hangup);
