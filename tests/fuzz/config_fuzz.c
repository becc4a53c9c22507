/* Whatever loads must print in a form that loads to the same configuration. */
#include <stdlib.h>
#include <string.h>

#include "config/config.h"

static char *canonical(const char *bytes, size_t size, size_t *canonical_size)
{
    struct config_error error;
    struct config config;
    char *text = NULL;

    if (config_load(&config, bytes, size, &(struct config_host){"db-1", "zen4"}, &error)) {
        FILE *out = open_memstream(&text, canonical_size);

        if (!config_print(&config, out) || fclose(out))
            abort();
    }
    config_free(&config);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    size_t first_size = 0, second_size = 0;
    char *first = canonical((const char *)bytes, size, &first_size);
    char *second = first ? canonical(first, first_size, &second_size) : NULL;

    if (first && (!second || strcmp(first, second) != 0))
        abort();
    free(first);
    free(second);
    return 0;
}
