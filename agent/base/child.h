/* A command that we run for the user. It keeps our streams, limits and privileges. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

struct child {
    pid_t pid;
    int socket;          /* -1 once it has been let go */
    struct rusage usage; /* once it has ended, with those that it has waited for */
};

/*
 * Forks it, and holds it before its exec. Returns 0 or a negative errno. Call it before any thread.
 */
int child_hold(struct child *child, char *const *arguments);
/* Returns 0 once it has become the command, or the errno of its exec. */
int child_release(struct child *child);
/* Ends one that is still held. Returns its exit status as a shell would give it. */
int child_wait(struct child *child);
