/* Linked in place of the two calls, so that weeks of minutes do not wait for a disk. */
int __wrap_fsync(int fd) // NOLINT(bugprone-reserved-identifier)
{
    return fd < 0 ? -1 : 0;
}

int __wrap_fdatasync(int fd) // NOLINT(bugprone-reserved-identifier)
{
    return __wrap_fsync(fd);
}
