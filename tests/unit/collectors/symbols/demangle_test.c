#include "tests/unit/test.h"

#include "collectors/symbols/reader/demangle.h"

TEST(a_name_that_would_grow_to_gigabytes_stays_mangled)
{
    char bomb[512] = "_Z1f1AIiE", room[DEMANGLED_SIZE];

    assert_string_equal(demangle("_ZN2db4scanEi", room), "db::scan(int)");
    for (const char *at = "0123456789ABCDEFGHIJKLMN"; *at; at++)
        sprintf(bomb + strlen(bomb), "S_IS%c_S%c_S%c_S%c_E", *at, *at, *at, *at);
    assert_ptr_equal(demangle(bomb, room), bomb);
    bomb[strlen("_Z1f1AIiE") + 16] = '\0';
    assert_string_equal(demangle(bomb, room), "f(A<int>, A<A<int>, A<int>, A<int>, A<int> >)");
}

RUN_TESTS(CASE(a_name_that_would_grow_to_gigabytes_stays_mangled))
