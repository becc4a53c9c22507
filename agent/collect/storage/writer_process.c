#include "agent/collect/storage/writer_process.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/privsep/passing.h"
#include "agent/privsep/privileges.h"
#include "agent/privsep/seccomp.h"
#include "agent/wire/summary_frame.h"

/* Without the memory it still takes every piece, so that the next request is understood. */
static bool take_frames(int socket, uint64_t size, struct buffer *frames)
{
    char piece[WRITER_PIECE_BYTES];

    while (size) {
        ssize_t got = TEMP_FAILURE_RETRY(read(socket, piece, sizeof(piece)));

        if (got <= 0 || (uint64_t)got > size)
            return false;
        buffer_add(frames, piece, (size_t)got);
        size -= (uint64_t)got;
    }
    return true;
}

static bool answer(int socket, struct history_writer *writer, const struct writer_request *request)
{
    struct buffer frames = {0};
    struct writer_answer answer;
    bool is_whole = request->size <= HALF_COUNT * SUMMARY_MAX_BYTES &&
                    take_frames(socket, request->size, &frames);

    memset(&answer, 0, sizeof(answer));
    if (!is_whole || frames.failed)
        answer.err = -ENOMEM;
    else if (frames.size)
        answer.err = history_writer_append(writer, &request->limits, (const uint8_t *)frames.bytes,
                                           frames.size);
    else
        answer.err = history_writer_check(writer, &request->limits);
    answer.usage = history_writer_usage(writer);
    buffer_free(&frames);
    malloc_trim(0);
    return is_whole && passing_send(socket, &answer, sizeof(answer), -1);
}

static int serve(int socket, const struct opener_policy *policy)
{
    char path[PATH_MAX + 1] = "";
    struct history_writer *writer =
        TEMP_FAILURE_RETRY(read(socket, path, PATH_MAX)) > 0 ? history_writer_new(path) : NULL;
    struct writer_request request;

    (void)policy;
    while (writer &&
           TEMP_FAILURE_RETRY(read(socket, &request, sizeof(request))) == sizeof(request) &&
           answer(socket, writer, &request))
        continue;
    history_writer_free(writer);
    return EXIT_SUCCESS;
}

static int confine(void)
{
    /* A limit on the size of files must be an error, and not the end. */
    signal(SIGXFSZ, SIG_IGN);
    return seccomp_confine_writer();
}

int writer_process_start(struct opener *helper)
{
    return opener_fork(
        helper, &(struct opener_role){"ibs_storage", privileges_drop_all, confine, serve}, NULL);
}
