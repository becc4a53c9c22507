/* Macros that the whole tree uses. */
#pragma once

#include <stdint.h>

/* 2^64 over the golden ratio: the top bits of a product with it are well spread. */
#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1U << (n))

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_SECOND INT64_C(1000000000)
