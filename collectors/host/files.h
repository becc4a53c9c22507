/* Small text files under /sys and /proc. Paths are given as printf formats. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct roots {
    const char *sysfs;
    const char *procfs;
    const char *devfs;
};

#define PATH_FORMAT(at) __attribute__((format(printf, at, (at) + 1)))

/* Each returns NULL and sets errno on failure. */
PATH_FORMAT(1) FILE *file_open(const char *path, ...);
PATH_FORMAT(1) DIR *file_open_folder(const char *path, ...);
/* The whole text, without its final white space. The caller frees it. */
PATH_FORMAT(1) char *file_read(const char *path, ...);

/* Returns 0 or a negative errno, and leaves `value` alone on failure. */
PATH_FORMAT(3) int file_read_number(int64_t *value, int base, const char *path, ...);
PATH_FORMAT(1) bool file_exists(const char *path, ...);

/* True if `name` is `prefix` followed by decimal digits and nothing else. */
bool file_name_number(const char *name, const char *prefix, uint32_t *number);
