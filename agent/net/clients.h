/* Keeps room for a scrape: at the connection limit, an idle client gives way. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

/* Room past the limit: a newcomer has to be accepted before anyone can give way to it. */
#define CLIENT_NEWCOMERS 4

enum client_state {
    CLIENT_SILENT, /* has not sent a whole request yet; the first to go */
    CLIENT_IDLE,   /* between requests */
    CLIENT_BUSY,
    CLIENT_EVICTED,
    CLIENT_STATE_COUNT
};

struct client {
    TAILQ_ENTRY(client) link;
    enum client_state state;
    int fd;
};

struct clients {
    pthread_mutex_t lock;
    TAILQ_HEAD(, client) by_state[CLIENT_STATE_COUNT]; /* oldest first */
    unsigned count;                                    /* without the evicted */
    unsigned limit;
};

void clients_init(struct clients *clients, unsigned limit);
void clients_free(struct clients *clients);

/* Returns true if it had to evict one, by shutting its socket down. */
bool clients_add(struct clients *clients, struct client *client, int fd);
void clients_mark(struct clients *clients, struct client *client, enum client_state state);
/* Call it before the client's descriptor is closed. */
void clients_remove(struct clients *clients, struct client *client);
