/*
 * Summaries for one question: from history folders, saved streams and an agent's memory. It needs
 * no agent and no write access, and counts a minute once however many of its sources have it.
 */
#pragma once

#include "agent/model/slices.h"
#include "agent/store/history_files.h"

struct history;

/* NULL if there is no memory. */
struct history *history_new(void);
/* Takes NULL. */
void history_free(struct history *history);

/* Each function that returns an int gives 0 or a negative errno. */

/* It only lists the folder, which it takes over. -ENODATA if no file there is of a history. */
int history_add_folder(struct history *history, int folder, const char *path);
bool history_has_files(const struct history *history);
/* Opens their files at once, for a caller that is about to give up its privileges. */
void history_hold_files(struct history *history);
/* One segment of a folder that stays the caller's. */
int history_add_segment(struct history *history, int folder, struct history_name segment);
/* A seekable file of version 2, which stays the caller's, as its path does. */
int history_add_file(struct history *history, int fd, const char *path);
/* A frame of a summary, to which it takes a reference. */
int history_add_frame(struct history *history, struct frame *frame);
/* The open minute, which it takes over. `head` is as for summary_frame_add(). */
void history_add_open_minute(struct history *history, struct summary *minute,
                             struct summary_head head);

/* The times of all that it holds. Both are 0 if that is nothing. */
int history_span(struct history *history, int64_t *oldest_wall_ns, int64_t *newest_wall_ns);
/* Whether a summary of that host spans that time. */
bool history_has_time(struct history *history, const char *host, int64_t wall_ns);
/*
 * Of one segment: the head of its last minute and the seconds of all its minutes, or without any,
 * those of its hour. -ENODATA if it has neither, and -EBADMSG if a file is damaged.
 */
int history_last_summary(struct history *history, struct summary_head *head, uint64_t *seconds);
/* As one of the summaries that history_span() has looked at gives it. -ENODATA if none does. */
int history_host(struct history *history, struct host_info *host);

/* -ENODATA unless it has the summary of an hour, and that can be read. */
int history_check_hour(struct history *history);

/*
 * Adds every minute that the selection touches, or the coarser summaries that stand for them, and
 * says in the notes what is missing. If it needs tables of detail, time without any is left out.
 * The same goes into `slices`, unless that is NULL. To add several histories up, first give the
 * notes the times of all of them.
 */
int history_sum(struct history *history, const struct selection *selection, struct summary *sum,
                struct slices *slices);
/*
 * Gives `visit` what is selected of each summary in turn: minutes, or for a long time coarser ones,
 * so that there are a few hundred. `visit` returns 0 or a negative errno.
 */
int history_visit(struct history *history, const struct selection *selection,
                  int (*visit)(void *context, const struct summary *summary), void *context);
/* Adds all between those times. Detail that is missing widens the errors. Fills in `head`. */
int history_roll_up(struct history *history, int64_t start_wall_ns, int64_t end_wall_ns,
                    struct summary *sum, struct summary_head *head);

struct history_page {
    int64_t start_wall_ns; /* of its first summary, at the earliest */
    size_t bytes;          /* it ends soon after so many */
    bool with_detail, with_addresses;
};

/*
 * Appends frames, each of the finest resolution that is held, the oldest first. Gives the start of
 * the next page, or 0 after the last.
 */
int history_copy(struct history *history, const struct history_page *page, struct buffer *out,
                 int64_t *next_wall_ns);

/* The last summary that someone has. Zeros stand for none. */
struct history_place {
    uint64_t id;
    int64_t end_wall_ns;
};

/*
 * For a history of one agent's folder and memory: lines up what that host recorded after the place,
 * in the order of recording, so that a step of the clock loses nothing. If the place's summary is
 * not held, it is all that starts at `else_wall_ns` or later.
 */
int history_resume(struct history *history, const char *host, struct history_place place,
                   int64_t else_wall_ns);
/*
 * Appends the frames of the next: a minute, or an hour whose minutes have gone. Only what the page
 * says of detail counts. -ENODATA after the last.
 */
int history_next(struct history *history, const struct history_page *page, struct buffer *out,
                 struct history_place *place);
/* Whether that summary is among those in memory. */
bool history_holds(const struct history *history, uint64_t id);
