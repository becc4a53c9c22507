#pragma once

/* Sends SIGTERM, SIGINT and SIGHUP to a signalfd, and ignores SIGPIPE. Call it before any thread.
 */
int signals_take(void);
