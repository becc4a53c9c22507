#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Runs `report` on the bytes, if they start with `signature`, and prints it in every format. */
int fuzz_recording(const char *signature, const uint8_t *bytes, size_t size);
