#include "collectors/host/kernel.h"

#include <stdlib.h>

#include "collectors/host/files.h"

unsigned kernel_version_parse(const char *release)
{
    char *rest;
    unsigned major = (unsigned)strtoul(release, &rest, 10);

    return KERNEL(major, *rest == '.' ? (unsigned)strtoul(rest + 1, NULL, 10) : 0);
}

unsigned kernel_version(const char *procfs)
{
    char *release = file_read("%s/sys/kernel/osrelease", procfs);
    unsigned version = release ? kernel_version_parse(release) : 0;

    free(release);
    return version;
}
