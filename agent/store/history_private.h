/* The inside of a history, for its own files alone. */
#pragma once

#include "agent/base/clock.h"
#include "agent/store/history.h"

struct history_file {
    const char *path; /* of the file, or of its folder */
    int folder;       /* -1 for a file by itself */
    struct history_name name;
    int fd; /* -1 unless it is held open */
    bool is_indexed;
};

/* Where a frame is. */
struct history_frame {
    struct summary_head head;
    struct frame *held; /* or else it is in a file */
    size_t file;
    uint64_t offset;
};

struct history_damage {
    size_t file;
    uint64_t offset;
    int err; /* -EBADMSG, -EPIPE for a cut, -EPROTO for a newer version, or why it is unreadable */
    int64_t start_wall_ns, end_wall_ns; /* what it may have held */
};

struct history {
    int *folders;
    size_t folder_count;
    struct history_file *files;
    size_t file_count;
    struct history_frame *frames;
    size_t frame_count;
    struct history_damage *damages;
    size_t damage_count;
    struct summary open_minute;
    struct summary_head open_head; /* its id is 0 if there is none */
    size_t last_hit;               /* of history_has_time() */
    struct history_entry *line;    /* of history_resume() */
    size_t line_length, line_next;
};

/* Finds the frames of each file that may hold some of that time. */
int history_index(struct history *history, int64_t start_wall_ns, int64_t end_wall_ns);
/* Appends its bytes. -EBADMSG if they cannot be read any more. */
int history_read_frame(const struct history *history, const struct history_frame *frame,
                       struct buffer *out);
bool history_warn_of(const struct history *history, const struct history_damage *damage,
                     struct notes *notes);

/* One summary. */
struct history_entry {
    const struct summary_head *head;
    const struct history_frame *halves[HALF_COUNT]; /* both are NULL for the open minute */
    bool is_covered;                                /* by a coarser one that has been taken */
};

struct history_walk {
    int64_t start_wall_ns, end_wall_ns;
    enum resolution coarsest; /* that is taken where finer ones would do */
    /* After -EBADMSG or -ENODATA, finer ones are tried in its place. Other errors end the walk. */
    int (*take)(void *context, const struct history_entry *entry);
    void *context;
};

/* Takes each time that is held, and touches the walk's, exactly once. */
int history_walk(struct history *history, const struct history_walk *walk);
/* Appends its frames. One that has expired meanwhile is left out. */
int history_copy_entry(const struct history *history, const struct history_entry *entry,
                       const struct history_page *page, struct buffer *out);
