#include "agent/serve/http/parking.h"

#include <poll.h>
#include <sys/eventfd.h>

/* The daemon does not watch a suspended connection, so we wake it to see if its client has left. */
#define DEPARTURE_CHECK_MS 2000

static void *wake(void *context)
{
    struct parking *parking = context;

    pthread_setname_np(pthread_self(), "http-waker");
    for (bool is_closed = false; !is_closed;) {
        struct pollfd waits[PARKING_REASONS];
        eventfd_t count;

        for (unsigned reason = 0; reason < PARKING_REASONS; reason++)
            waits[reason] = (struct pollfd){.fd = parking->news[reason], .events = POLLIN};

        bool timed_out = poll(waits, PARKING_REASONS, DEPARTURE_CHECK_MS) == 0;

        pthread_mutex_lock(&parking->lock);
        is_closed = parking->is_closed;
        for (unsigned reason = 0; reason < PARKING_REASONS; reason++) {
            if (waits[reason].revents)
                eventfd_read(waits[reason].fd, &count);
            else if (!timed_out && !is_closed)
                continue;
            for (struct parked *parked; (parked = LIST_FIRST(&parking->waiting[reason]));) {
                LIST_REMOVE(parked, link);
                MHD_resume_connection(parked->connection);
            }
        }
        pthread_mutex_unlock(&parking->lock);
    }
    return NULL;
}

int parking_open(struct parking *parking, int window_fd, int verdict_fd)
{
    *parking = (struct parking){.news = {window_fd, verdict_fd}, .lock = PTHREAD_MUTEX_INITIALIZER};

    int err = window_fd < 0 ? window_fd : -pthread_create(&parking->waker, NULL, wake, parking);

    parking->has_waker = !err;
    return err;
}

bool parking_park(struct parking *parking, struct parked *parked, struct MHD_Connection *connection,
                  enum parking_reason reason)
{
    if (parking->is_closed)
        return false;
    parked->connection = connection;
    LIST_INSERT_HEAD(&parking->waiting[reason], parked, link);
    MHD_suspend_connection(connection);
    return true;
}

void parking_close(struct parking *parking)
{
    pthread_mutex_lock(&parking->lock);
    parking->is_closed = true;
    pthread_mutex_unlock(&parking->lock);
    if (!parking->has_waker)
        return;
    eventfd_write(parking->news[FOR_WINDOW], 1);
    pthread_join(parking->waker, NULL);
}

bool client_has_left(struct MHD_Connection *connection)
{
    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;

    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}
