#include "agent/net/clients.h"

#include <stddef.h>
#include <sys/socket.h>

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
    TAILQ_INSERT_TAIL(&clients->by_state[state], client, link);
}

static void leave(struct clients *clients, struct client *client)
{
    clients->count -= client->state != CLIENT_EVICTED;
    TAILQ_REMOVE(&clients->by_state[client->state], client, link);
}

bool clients_add(struct clients *clients, struct client *client, int fd)
{
    struct client *oldest = NULL;

    pthread_mutex_lock(&clients->lock);
    for (unsigned state = 0; clients->count >= clients->limit && !oldest && state < CLIENT_BUSY;
         state++)
        oldest = TAILQ_FIRST(&clients->by_state[state]);
    if (oldest) {
        shutdown(oldest->fd, SHUT_RDWR);
        leave(clients, oldest);
        enter(clients, oldest, CLIENT_EVICTED);
    }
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

void clients_remove(struct clients *clients, struct client *client)
{
    pthread_mutex_lock(&clients->lock);
    leave(clients, client);
    pthread_mutex_unlock(&clients->lock);
}
