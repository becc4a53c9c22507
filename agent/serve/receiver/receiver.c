#include "agent/serve/receiver/receiver.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "agent/base/frame.h"
#include "agent/base/text.h"
#include "agent/render/message_json.h"
#include "agent/render/window_text.h"
#include "agent/serve/receiver/recorder.h"
#include "agent/wire/window_decode.h"

static void fail(struct receiver *receiver, const char *what, int err)
{
    /* A reader that has had enough, as `head` does, is no failure. */
    if (err != -EPIPE)
        text_print_line(stderr, "ibs_exporter: %s: %s", what, strerror(-err));
    receiver->failed = err != -EPIPE;
    receiver->window_limit = 0;
    clearerr(stdout);
}

static void print_text(const struct run *run, const Ibs__V1__StreamMessage *message)
{
    struct summary window = {0};
    struct buffer line = {0};
    bool is_added_up = message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW &&
                       window_decode(&window, message->window, &window.host, NULL) == 0;

    window_text_add(&line, run->host_name, message, is_added_up ? &window : NULL);
    text_print_line(stdout, "%s", buffer_text(&line));
    buffer_free(&line);
    summary_free(&window);
}

static int print(enum watch_form form, const struct run *run, const Ibs__V1__StreamMessage *message)
{
    if (form == FORM_NONE)
        return 0;
    if (form == FORM_JSON) {
        json_t *json = json_form_of(&message->base);

        if (!json)
            return -ENOMEM;
        json_dumpf(json, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        json_decref(json);
        putchar('\n');
    } else {
        print_text(run, message);
    }
    return fflush(stdout) || ferror(stdout) ? -errno : 0;
}

static void emit(struct receiver *receiver, const struct run *run,
                 const Ibs__V1__StreamMessage *message, const uint8_t *frame, size_t size)
{
    int err = receiver->output_path ? recorder_write(&receiver->output, frame, size) : 0;

    if (err) {
        fail(receiver, receiver->output_path, err);
        return;
    }
    err = print(receiver->form, run, message);
    if (err)
        fail(receiver, "cannot write the output", err);
}

/* Two connections of one run can overlap, so part of a gap may have come as windows. */
static void emit_gap(struct receiver *receiver, const struct run *run,
                     const Ibs__V1__StreamMessage *message)
{
    Ibs__V1__StreamMessage trimmed = *message;
    Ibs__V1__Gap gap = *message->gap;

    gap.first_sequence = run->last_sequence + 1;
    trimmed.gap = &gap;

    struct frame *frame = frame_of_message(&trimmed.base);

    if (frame)
        emit(receiver, run, &trimmed, frame->bytes, frame->size);
    else
        fail(receiver, "cannot keep a gap", -ENOMEM);
    frame_unref(frame);
}

static bool take_locked(struct receiver *receiver, struct run **run, uint64_t after,
                        const Ibs__V1__StreamMessage *message, const uint8_t *frame, size_t size)
{
    bool is_new = false;

    if (message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_HOST) {
        runs_release(&receiver->runs, *run);
        *run = runs_hold(&receiver->runs, message->host->run_id, &is_new);
        if (*run && is_new) {
            (*run)->last_sequence = after;
            text_copy_printable((*run)->host_name, sizeof((*run)->host_name), message->host->name);
            emit(receiver, *run, message, frame, size);
        }
    } else if (*run && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_GAP) {
        if (message->gap->last_sequence > (*run)->last_sequence) {
            emit_gap(receiver, *run, message);
            (*run)->last_sequence = message->gap->last_sequence;
        }
    } else if (*run && message->kind_case == IBS__V1__STREAM_MESSAGE__KIND_WINDOW &&
               message->window->sequence > (*run)->last_sequence) {
        emit(receiver, *run, message, frame, size);
        (*run)->last_sequence = message->window->sequence;
        receiver->window_count++;
    }
    return *run != NULL;
}

bool receiver_take(struct receiver *receiver, struct run **run, uint64_t after,
                   const Ibs__V1__StreamMessage *message, const uint8_t *frame, size_t size)
{
    pthread_mutex_lock(&receiver->lock);

    bool is_good = receiver->window_count >= receiver->window_limit ||
                   take_locked(receiver, run, after, message, frame, size);

    if (receiver->window_count >= receiver->window_limit)
        eventfd_write(receiver->stop_fd, 1);
    pthread_mutex_unlock(&receiver->lock);
    return is_good;
}

struct run *receiver_hold(struct receiver *receiver, struct run *run)
{
    pthread_mutex_lock(&receiver->lock);
    if (run)
        run->holders++;
    pthread_mutex_unlock(&receiver->lock);
    return run;
}

void receiver_release(struct receiver *receiver, struct run *run)
{
    pthread_mutex_lock(&receiver->lock);
    runs_release(&receiver->runs, run);
    pthread_mutex_unlock(&receiver->lock);
}

bool receiver_wants_windows(const struct receiver *receiver)
{
    return receiver->form != FORM_NONE || receiver->output_path ||
           receiver->window_limit != UINT64_MAX;
}

void receiver_free(struct receiver *receiver)
{
    int err = output_file_close(&receiver->output);

    if (err && !receiver->failed)
        fail(receiver, receiver->output_path, err);
    runs_free(&receiver->runs);
}
