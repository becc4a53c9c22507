#include "tests/unit/test.h"

TEST(skips)
{
    SKIP();
}

TEST(fails)
{
    fail();
}

RUN_TESTS(CASE(skips), CASE(fails))
