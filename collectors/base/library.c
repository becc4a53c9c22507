#include "collectors/base/library.h"

#include <dlfcn.h>
#include <string.h>

bool library_load(const char *soname, const struct library_function *functions, size_t count)
{
    void *library = dlopen(soname, RTLD_NOW), *address = library;

    for (size_t i = 0; address && i < count; i++) {
        address = dlsym(library, functions[i].name);
        memcpy(functions[i].pointer, &address, sizeof(address));
    }
    return address != NULL;
}
