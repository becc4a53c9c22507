/* Looks a path up as a process with that root would, so that no link or ".." leads out of it. */
#pragma once

/* Returns an O_PATH descriptor, or a negative errno. */
int in_root_find(int root, const char *path);
