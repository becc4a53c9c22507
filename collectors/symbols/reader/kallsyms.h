/* The kernel's functions, from the text of /proc/kallsyms, which gives no sizes. */
#pragma once

#include "collectors/symbols/protocol.h"
#include "collectors/symbols/reader/file_request.h"
#include "collectors/symbols/reader/range_table.h"

/* It differs once a module has come or gone. */
struct file_stamp kallsyms_stamp(const struct code_access *access, const struct locator *locator);
/* The names point into the result, which is NULL if the kernel's symbols cannot be had. */
char *kallsyms_read(struct range_table *functions, const struct code_access *access,
                    const struct locator *locator);

/*
 * The same from a text, which it changes. A BPF program gets only its first byte. With a
 * `text_start`, they are moved there and modules left out. Returns where the text did start.
 */
uint64_t kallsyms_parse(struct range_table *functions, char *text, uint64_t text_start);
/* Such as "[xfs]", or NAME_KERNEL. */
const char *kallsyms_module(const struct range *function);
