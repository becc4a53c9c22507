#include "agent/serve/receiver/archiving.h"

#include <errno.h>
#include <stdatomic.h>

#include "agent/base/clock.h"
#include "agent/base/text.h"

#define LINES_PER_SECOND 5

void archiving_complain(const char *host, const char *problem)
{
    static atomic_int_fast64_t second;
    static atomic_uint lines;
    int64_t now = clock_now().monotonic_ns / NS_PER_SECOND;

    if (atomic_exchange(&second, now) != now)
        lines = 0;
    if (lines++ < LINES_PER_SECOND)
        text_print_line(stderr, "ibs_exporter: %.255s: %s", host, problem);
}

static const char *problem_of(int err)
{
    switch (err) {
    case -EBUSY:
        return "another connection has this host's name; if it is another machine, "
               "give each its own --host.name";
    case -EMLINK:
        return "the archive has all the hosts that it may; raise --storage.max-hosts, or remove "
               "the folders of hosts that have gone";
    case -ENOSPC:
    case -EDQUOT:
        return "under 5% of the archive's disk is free; the agent keeps its minutes until there is "
               "room";
    case -EFBIG:
        return "one summary does not fit; raise --storage.max-size";
    case -EBADMSG:
        return "a summary is damaged or not of this host, and is left out";
    default:
        return strerror(-err);
    }
}

int archiving_begin(struct archive_writer *archive, const Ibs__V1__Host *host,
                    struct archive_claim *claim)
{
    int err = archive_claim(archive, host->name, host->run_id, clock_now().wall_ns, claim);

    if (err)
        archiving_complain(host->name, problem_of(err));
    return err;
}

int archiving_take(struct archive_claim *claim, const uint8_t *frames, size_t size)
{
    int err = archive_append(claim, frames, size);

    if (err)
        archiving_complain(claim->name, problem_of(err));
    return err == -EBADMSG ? 0 : err;
}
