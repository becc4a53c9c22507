/* Keeps room for a scrape: a client that is idle or does not read gives way. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Room past the limit: a newcomer has to be accepted before anyone can give way to it. */
#define CLIENT_NEWCOMERS 4

enum client_state {
    CLIENT_SILENT,  /* has not sent a whole request yet; the first to go */
    CLIENT_IDLE,    /* between requests */
    CLIENT_READING, /* its whole answer is ready; in a crowd of these, the first to go */
    CLIENT_BUSY,
    CLIENT_EVICTED,
    CLIENT_STATE_COUNT
};

struct client {
    TAILQ_ENTRY(client) link;
    enum client_state state;
    int fd;
    int64_t reading_since_ns;
};

struct clients {
    pthread_mutex_t lock;
    TAILQ_HEAD(, client) by_state[CLIENT_STATE_COUNT]; /* oldest first */
    unsigned count;                                    /* without the evicted */
    unsigned reading_count;
    unsigned limit;
};

void clients_init(struct clients *clients, unsigned limit);
void clients_free(struct clients *clients);

/* Returns true if it had to evict one, by shutting its socket down. */
bool clients_add(struct clients *clients, struct client *client, int fd);
void clients_mark(struct clients *clients, struct client *client, enum client_state state);
/* Each unread answer holds memory, so in a crowd this evicts the slow. Returns how many. */
unsigned clients_mark_reading(struct clients *clients, struct client *client, int64_t now_ns);
bool clients_are_crowded(struct clients *clients);
/* Call it before the client's descriptor is closed. */
void clients_remove(struct clients *clients, struct client *client);
