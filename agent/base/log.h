/* Levelled logs on standard error, one line each. The collection thread never logs. */
#pragma once

#include <stddef.h>

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR
};

/* Takes the values of --log.level and --log.format. Call it before any thread. */
void log_configure(const char *level_name, const char *format_name);

/* `fields` is keys and values in turn, up to a NULL key. Empty values are left out. */
void log_write(enum log_level level, const char *const *fields);

/* log_at(LOG_INFO, "listening", "address", text) */
#define log_at(level, ...) log_write(level, (const char *const[]){"msg", __VA_ARGS__, NULL})
