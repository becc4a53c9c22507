#include "agent/commands/command.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/base/text.h"

int command_fail(int status, const char *format, ...)
{
    char message[1024];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    text_print_line(stderr, "ibs_exporter: %s", message);
    return status;
}

int command_print(struct buffer *out)
{
    int status = out->failed ? command_fail(EXIT_FAILURE, "out of memory") : EXIT_SUCCESS;

    if (!out->failed)
        fwrite(buffer_text(out), 1, out->size, stdout);
    buffer_free(out);
    return status;
}

int command_print_json(json_t *document)
{
    struct buffer out = {0};

    json_add_to(&out, document);
    return command_print(&out);
}
