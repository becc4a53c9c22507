/* Which Linux this is. */
#pragma once

#define KERNEL(major, minor) (1000U * (major) + (minor))

/* From a release such as "6.17.0-5-generic", as KERNEL() gives it. 0 if it is not known. */
unsigned kernel_version_parse(const char *release);
unsigned kernel_version(const char *procfs);
