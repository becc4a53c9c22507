#pragma once

#include "config/config.h"

/*
 * Checks the value of an Authorization header against bcrypt hashes. It takes tens of milliseconds.
 */
bool password_is_right(const struct pairs *users, const char *authorization);
