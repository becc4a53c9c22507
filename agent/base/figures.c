#include "agent/base/figures.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

struct figure figure_count(double count)
{
    struct figure figure = {"-"};
    char digits[41]; /* enough for 128 bits */
    int length = isnan(count) ? 0 : snprintf(digits, sizeof(digits), "%.0f", fmin(count, 0x1p128));
    char *to = figure.text;

    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    return figure;
}

struct figure figure_percent(double share)
{
    struct figure figure = {"-"};

    if (share > 0 && share < 0.0005)
        return (struct figure){"<0.1%"};
    if (!isnan(share))
        snprintf(figure.text, sizeof(figure.text), "%.1f%%", 100 * share);
    return figure;
}

struct figure figure_seconds(double nanoseconds)
{
    struct figure figure = figure_count(nanoseconds / 1e9);

    if (nanoseconds < 100e9)
        snprintf(figure.text, sizeof(figure.text), "%.3g", nanoseconds / 1e9);
    return figure;
}

struct figure figure_duration(double nanoseconds)
{
    double seconds = nanoseconds / 1e9;
    struct figure figure;

    if (seconds < 120)
        snprintf(figure.text, sizeof(figure.text), seconds < 10 ? "%.1f s" : "%.0f s", seconds);
    else if (seconds < 7200)
        snprintf(figure.text, sizeof(figure.text), "%.0f min", seconds / 60);
    else
        snprintf(figure.text, sizeof(figure.text), "%.1f h", seconds / 3600);
    return figure;
}

struct figure figure_short(double count)
{
    static const char prefixes[] = "kMGTPE";
    struct figure figure = figure_count(count);

    for (const char *prefix = prefixes; *prefix && count >= 999.5; prefix++) {
        count /= 1000;
        snprintf(figure.text, sizeof(figure.text), "%.3g%c", count, *prefix);
    }
    return figure;
}

struct figure figure_bytes(double bytes)
{
    struct figure figure;
    bool is_large = bytes >= 0x1p30;

    snprintf(figure.text, sizeof(figure.text),
             is_large && bytes < 10 * 0x1p30 ? "%.1f %s" : "%.0f %s",
             bytes / (is_large ? 0x1p30 : 0x1p20), is_large ? "GiB" : "MiB");
    return figure;
}

struct figure figure_cpus(double cpus)
{
    struct figure figure = figure_count(cpus);

    if (cpus < 10)
        snprintf(figure.text, sizeof(figure.text), "%.1f", cpus);
    return figure;
}

const char *figure_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}
