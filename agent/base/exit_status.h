#pragma once

#include <stdlib.h>

/* Beside EXIT_SUCCESS and EXIT_FAILURE: bad usage, or a bad configuration. */
#define EXIT_USAGE 2
