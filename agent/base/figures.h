/* Numbers as a person reads them. Each is "-" for NaN, and lives until the end of the statement. */
#pragma once

struct figure {
    char text[56];
};

struct figure figure_count(double count);         /* 1,234,567 */
struct figure figure_percent(double share);       /* 12.3%, or <0.1% */
struct figure figure_short(double count);         /* 1.23M */
struct figure figure_seconds(double nanoseconds); /* 1.23, or 3,600 */

struct figure figure_duration(double nanoseconds); /* 45 s, 12 min or 3.5 h */

struct figure figure_bytes(double bytes); /* 38 GiB */
struct figure figure_cpus(double cpus);   /* 1.5, or 30 */

/* What follows the last slash, or else the whole path. */
const char *figure_last_part(const char *path);
