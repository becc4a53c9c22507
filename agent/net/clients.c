#include "agent/net/clients.h"

#include <stddef.h>
#include <sys/socket.h>

#include "collectors/base/macros.h"

#define CROWD 16
#define READING_IN_A_CROWD_NS (5 * NS_PER_SECOND)

void clients_init(struct clients *clients, unsigned limit)
{
    *clients = (struct clients){.lock = PTHREAD_MUTEX_INITIALIZER, .limit = limit};
    for (unsigned state = 0; state < CLIENT_STATE_COUNT; state++)
        TAILQ_INIT(&clients->by_state[state]);
}

void clients_free(struct clients *clients)
{
    pthread_mutex_destroy(&clients->lock);
}

static void enter(struct clients *clients, struct client *client, enum client_state state)
{
    client->state = state;
    clients->count += state != CLIENT_EVICTED;
    clients->reading_count += state == CLIENT_READING;
    TAILQ_INSERT_TAIL(&clients->by_state[state], client, link);
}

static void leave(struct clients *clients, struct client *client)
{
    clients->count -= client->state != CLIENT_EVICTED;
    clients->reading_count -= client->state == CLIENT_READING;
    TAILQ_REMOVE(&clients->by_state[client->state], client, link);
}

static void evict(struct clients *clients, struct client *client)
{
    shutdown(client->fd, SHUT_RDWR);
    leave(clients, client);
    enter(clients, client, CLIENT_EVICTED);
}

static struct client *oldest_of_crowd(const struct clients *clients)
{
    return clients->reading_count > CROWD ? TAILQ_FIRST(&clients->by_state[CLIENT_READING]) : NULL;
}

static struct client *first_to_go(const struct clients *clients)
{
    struct client *oldest = oldest_of_crowd(clients);

    for (unsigned state = 0; !oldest && state < CLIENT_BUSY; state++)
        oldest = TAILQ_FIRST(&clients->by_state[state]);
    return oldest;
}

bool clients_add(struct clients *clients, struct client *client, int fd)
{
    pthread_mutex_lock(&clients->lock);

    struct client *oldest = clients->count >= clients->limit ? first_to_go(clients) : NULL;

    if (oldest)
        evict(clients, oldest);
    client->fd = fd;
    enter(clients, client, CLIENT_SILENT);
    pthread_mutex_unlock(&clients->lock);
    return oldest != NULL;
}

void clients_mark(struct clients *clients, struct client *client, enum client_state state)
{
    pthread_mutex_lock(&clients->lock);
    if (client->state != CLIENT_EVICTED) {
        leave(clients, client);
        enter(clients, client, state);
    }
    pthread_mutex_unlock(&clients->lock);
}

unsigned clients_mark_reading(struct clients *clients, struct client *client, int64_t now_ns)
{
    unsigned evicted = 0;

    client->reading_since_ns = now_ns;
    clients_mark(clients, client, CLIENT_READING);
    pthread_mutex_lock(&clients->lock);
    for (struct client *oldest; (oldest = oldest_of_crowd(clients)) &&
                                now_ns - oldest->reading_since_ns > READING_IN_A_CROWD_NS;
         evicted++)
        evict(clients, oldest);
    pthread_mutex_unlock(&clients->lock);
    return evicted;
}

bool clients_are_crowded(struct clients *clients)
{
    pthread_mutex_lock(&clients->lock);

    bool is_crowded = oldest_of_crowd(clients) != NULL;

    pthread_mutex_unlock(&clients->lock);
    return is_crowded;
}

void clients_remove(struct clients *clients, struct client *client)
{
    pthread_mutex_lock(&clients->lock);
    leave(clients, client);
    pthread_mutex_unlock(&clients->lock);
}
