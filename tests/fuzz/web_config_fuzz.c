#include "config/web.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct config_error error = {0};
    struct web_config config;

    if (!web_config_load(&config, (const char *)bytes, size, &error) && !error.message[0])
        abort();
    web_config_free(&config);
    return 0;
}
