#include "config/error.h"

#include <stdarg.h>
#include <stdio.h>

bool config_fail(struct config_error *error, struct position at, const char *format, ...)
{
    va_list arguments;

    error->at = at;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof(error->message), format, arguments);
    va_end(arguments);
    return false;
}
