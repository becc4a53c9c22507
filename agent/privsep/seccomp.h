/*
 * Seccomp filters, for the calling thread and all that it starts. A call that is not listed fails
 * with ENOSYS: libraries fall back on older calls, where a signal would take the agent down.
 * Each returns 0 or a negative errno.
 */
#pragma once

/* It can start no program or process, open no perf event, and write to no file. */
int seccomp_confine_agent(void);
/* They can only read files and pass descriptors, and the first can open perf events. */
int seccomp_confine_opener(void);
int seccomp_confine_code_opener(void);
/* It can only read the descriptors that it is given. */
int seccomp_confine_reader(void);
/* It can also fork, and confine and kill what it forks. */
int seccomp_confine_code_parent(void);
/* It can write and remove files, but open no socket and start nothing. */
int seccomp_confine_writer(void);
