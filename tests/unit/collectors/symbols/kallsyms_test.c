#include "tests/unit/test.h"

#include "collectors/symbols/reader/kallsyms.h"

#define LIST                                                                                       \
    "10000 T _text\n10000 T startup\n10100 t schedule\n10400 T _etext\n10800 t init_only\n"        \
    "20000 t xfs_read\t[xfs]\n20100 t xfs_write\t[xfs]\n30000 t bpf_prog_1_a\t[bpf]\n"

static void assert_named(const struct range_table *table, uint64_t address, const char *name,
                         const char *module)
{
    const struct range *found = range_table_find(table, address, &SPAN_ALL);

    assert_string_equal(found ? found->value : "none", name);
    assert_string_equal(found ? kallsyms_module(found) : "", module);
}

TEST(no_function_reaches_into_code_that_is_not_listed)
{
    struct range_table table = {0};
    char text[] = LIST;

    assert_int_equal(kallsyms_parse(&table, text, 0), 0x10000);
    assert_named(&table, 0x10010, "startup", "[kernel]");
    assert_named(&table, 0x103ff, "schedule", "[kernel]");
    assert_named(&table, 0x10400, "none", "");
    assert_named(&table, 0x10810, "none", "");
    assert_named(&table, 0x200ff, "xfs_read", "[xfs]");
    assert_named(&table, 0x20fff, "xfs_write", "[xfs]");
    assert_named(&table, 0x21000, "none", "");
    assert_named(&table, 0x30000, "bpf_prog_1_a", "[bpf]");
    assert_named(&table, 0x30040, "none", "");
    range_table_free(&table);
}

TEST(a_list_from_another_boot_is_moved_and_loses_its_modules)
{
    struct range_table table = {0};
    char text[] = LIST;

    kallsyms_parse(&table, text, 0x50000);
    assert_named(&table, 0x50100, "schedule", "[kernel]");
    assert_named(&table, 0x60000, "none", "");
    range_table_free(&table);
}

RUN_TESTS(CASE(no_function_reaches_into_code_that_is_not_listed),
          CASE(a_list_from_another_boot_is_moved_and_loses_its_modules))
