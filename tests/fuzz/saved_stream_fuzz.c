#include "tests/fuzz/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    return fuzz_recording("\x80", bytes, size);
}
