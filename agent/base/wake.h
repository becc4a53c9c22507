/* Sleeping that another thread can end, through an eventfd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* True as soon as `fd` is readable; false once the monotonic deadline has passed. */
bool wake_wait(int fd, int64_t deadline_ns);
