/* A pod's name, from the kubelet's folders of logs, which are called NAMESPACE_NAME_UID. */
#pragma once

#include <stdbool.h>

struct pod {
    char namespace[64];
    char name[256];
};

/* False, with both names empty, if there is no such folder. */
bool pod_find(struct pod *pod, const char *logs, const char *uid);
