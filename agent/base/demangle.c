#include "agent/base/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler's stack grows with the name. */
#define MAX_MANGLED_BYTES 512

struct writer {
    char *text;
    size_t length;
    jmp_buf overflow;
};

/* Back-references let a short name grow to gigabytes, and there is no other way to stop it. */
static void append(const char *piece, size_t length, void *context)
{
    struct writer *writer = context;

    if (length >= DEMANGLED_SIZE - writer->length)
        longjmp(writer->overflow, 1);
    memcpy(writer->text + writer->length, piece, length);
    writer->text[writer->length += length] = '\0';
}

const char *demangle(const char *symbol, char room[DEMANGLED_SIZE])
{
    struct writer writer = {.text = room};

    if (strncmp(symbol, "_Z", 2) != 0 || strlen(symbol) > MAX_MANGLED_BYTES)
        return symbol;
    if (setjmp(writer.overflow))
        return symbol;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS, append, &writer) && writer.length
               ? room
               : symbol;
}
