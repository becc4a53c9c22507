#include "collectors/symbols/reader/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* The demangler's stack grows with the name. */
#define MAX_MANGLED_BYTES 1024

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

    if ((strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0) ||
        strnlen(symbol, MAX_MANGLED_BYTES) == MAX_MANGLED_BYTES)
        return symbol;
    if (setjmp(writer.overflow))
        return symbol;
    /* Rust comes first, since its legacy names pass for C++. */
    if (rust_demangle_callback(symbol, 0, append, &writer) && writer.length)
        return room;
    writer.length = 0;
    return cplus_demangle_v3_callback(symbol, DMGL_PARAMS, append, &writer) && writer.length
               ? room
               : symbol;
}
