#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/support.h"

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* ctest's status for a skipped test. A failure in the same program comes first. */
#define EXIT_SKIPPED 77

__attribute__((unused)) static bool has_skipped;

#define SKIP()                                                                                     \
    do {                                                                                           \
        has_skipped = true;                                                                        \
        skip();                                                                                    \
    } while (0)

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        if (cmocka_run_group_tests(tests, NULL, NULL))                                             \
            return EXIT_FAILURE;                                                                   \
        return has_skipped ? EXIT_SKIPPED : EXIT_SUCCESS;                                          \
    }

#define CASE cmocka_unit_test
