#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Defines the target of a parser that takes text. */
#define FUZZ_TEXT(take)                                                                            \
    int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)                                  \
    {                                                                                              \
        char *text = strndup((const char *)bytes, size);                                           \
                                                                                                   \
        text_init();                                                                               \
        take(text);                                                                                \
        free(text);                                                                                \
        return 0;                                                                                  \
    }
