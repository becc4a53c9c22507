/* Libraries that are loaded on first use, because most agents never need them in memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct library_function {
    const char *name;
    void *pointer; /* to the function pointer that is set */
};

/* False if the library, or any of the functions, is missing. */
bool library_load(const char *soname, const struct library_function *functions, size_t count);
