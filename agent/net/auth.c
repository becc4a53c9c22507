#include "agent/net/auth.h"

#include <gnutls/crypto.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/base/file_watch.h"
#include "agent/base/log.h"
#include "agent/net/password.h"

#define MAX_AUTHORIZATION_BYTES 1024
#define QUEUE_LENGTH 64
#define MEMORY_LENGTH 256

/*
 * The latest few digests. Right and wrong ones are kept apart, so that guesses evict no right one.
 */
struct memory {
    uint8_t digests[MEMORY_LENGTH][DIGEST_SIZE];
    size_t count;
};

struct question {
    uint8_t digest[DIGEST_SIZE];
    char *authorization;
    struct web_settings *settings;
};

struct guard {
    const char *path;
    bool has_tls;
    int listeners[GUARD_LISTENERS];
    uint8_t secret[DIGEST_SIZE];
    pthread_t hasher;
    bool has_hasher;
    atomic_uint_fast64_t refusals;
    atomic_bool is_stale;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t asked;
    struct web_settings *settings;
    struct memory right, wrong;
    struct question queue[QUEUE_LENGTH]; /* the first is being answered */
    size_t queued;
    bool stopping;
};

static bool remembers(const struct memory *memory, const uint8_t *digest)
{
    for (size_t i = 0; i < memory->count && i < MEMORY_LENGTH; i++)
        if (memcmp(memory->digests[i], digest, DIGEST_SIZE) == 0)
            return true;
    return false;
}

static void drop_first_question(struct guard *guard)
{
    free(guard->queue[0].authorization);
    web_settings_unref(guard->queue[0].settings);
    memmove(guard->queue, guard->queue + 1, --guard->queued * sizeof(guard->queue[0]));
}

static void *answer_questions(void *context)
{
    struct guard *guard = context;

    pthread_setname_np(pthread_self(), "passwords");
    pthread_mutex_lock(&guard->lock);
    while (!guard->stopping) {
        if (!guard->queued) {
            pthread_cond_wait(&guard->asked, &guard->lock);
            continue;
        }

        struct question question = guard->queue[0];

        pthread_mutex_unlock(&guard->lock);

        bool is_right = password_is_right(&question.settings->config.users, question.authorization);
        struct memory *memory = is_right ? &guard->right : &guard->wrong;

        pthread_mutex_lock(&guard->lock);
        memcpy(memory->digests[memory->count++ % MEMORY_LENGTH], question.digest, DIGEST_SIZE);
        drop_first_question(guard);
        for (unsigned i = 0; i < GUARD_LISTENERS; i++)
            eventfd_write(guard->listeners[i], 1);
    }
    pthread_mutex_unlock(&guard->lock);
    return NULL;
}

static enum admission admit_locked(struct guard *guard, const char *authorization)
{
    struct question question = {0};
    uint8_t key[2 * DIGEST_SIZE];

    if (!guard->settings->config.users.count)
        return ADMITTED;
    if (!authorization || strlen(authorization) > MAX_AUTHORIZATION_BYTES)
        return REFUSED;
    /* Keyed by the users too, so that a verdict lasts exactly as long as they do. */
    memcpy(mempcpy(key, guard->secret, DIGEST_SIZE), guard->settings->users_digest, DIGEST_SIZE);
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key, sizeof(key), authorization, strlen(authorization),
                         question.digest))
        return OVERLOADED;
    if (remembers(&guard->right, question.digest))
        return ADMITTED;
    if (remembers(&guard->wrong, question.digest))
        return REFUSED;
    for (size_t i = 0; i < guard->queued; i++)
        if (memcmp(guard->queue[i].digest, question.digest, DIGEST_SIZE) == 0)
            return UNDECIDED;
    question.authorization = guard->queued < QUEUE_LENGTH ? strdup(authorization) : NULL;
    if (!question.authorization)
        return OVERLOADED;
    question.settings = web_settings_ref(guard->settings);
    guard->queue[guard->queued++] = question;
    pthread_cond_signal(&guard->asked);
    return UNDECIDED;
}

enum admission guard_admit(struct guard *guard, const char *authorization)
{
    if (!guard)
        return ADMITTED;
    pthread_mutex_lock(&guard->lock);

    enum admission admission = admit_locked(guard, authorization);

    pthread_mutex_unlock(&guard->lock);
    guard->refusals += admission == REFUSED;
    return admission;
}

bool guard_start(struct guard **out, const char *path, struct buffer *problem)
{
    struct guard *guard = *out = path ? malloc(sizeof(*guard)) : NULL;

    if (guard) {
        *guard = (struct guard){
            .path = path,
            .listeners = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .asked = PTHREAD_COND_INITIALIZER,
            .settings = web_settings_load(path, NULL, problem),
        };
        guard->has_tls = guard->settings && guard->settings->credentials;
        guard->has_hasher = guard->settings && guard->listeners[0] >= 0 &&
                            guard->listeners[1] >= 0 &&
                            gnutls_rnd(GNUTLS_RND_KEY, guard->secret, DIGEST_SIZE) == 0 &&
                            pthread_create(&guard->hasher, NULL, answer_questions, guard) == 0;
    }
    if (!path || (guard && guard->has_hasher))
        return true;
    if (!problem->size)
        buffer_add_text(problem, "out of memory or descriptors");
    guard_stop(guard);
    *out = NULL;
    return false;
}

void guard_stop(struct guard *guard)
{
    if (!guard)
        return;
    pthread_mutex_lock(&guard->lock);
    guard->stopping = true;
    pthread_cond_signal(&guard->asked);
    pthread_mutex_unlock(&guard->lock);
    if (guard->has_hasher)
        pthread_join(guard->hasher, NULL);
    while (guard->queued)
        drop_first_question(guard);
    for (unsigned i = 0; i < GUARD_LISTENERS; i++)
        if (guard->listeners[i] >= 0)
            close(guard->listeners[i]);
    web_settings_unref(guard->settings);
    free(guard);
}

static const char *why_not_in_place(const struct guard *guard, const struct web_settings *next)
{
    if (!!next->credentials != guard->has_tls)
        return "turning TLS on or off needs a restart";
    /* An editor that rewrites the file leaves it empty for a moment. */
    if (guard->settings->config.users.count && !next->config.users.count)
        return "turning passwords off needs a restart";
    return NULL;
}

void guard_refresh(struct guard *guard)
{
    struct buffer problem = {0};

    if (!guard || file_watch_is_pipe(guard->path))
        return;

    struct web_settings *old = guard->settings,
                        *next = web_settings_load(guard->path, old, &problem);
    const char *fault = next ? why_not_in_place(guard, next) : buffer_text(&problem);

    if (fault && !guard->is_stale)
        log_at(LOG_ERROR, "the web configuration is bad, and the last good one stays", "cause",
               fault);
    if (!fault && next != old)
        log_at(LOG_INFO, "the web configuration has changed", "file", guard->path);
    if (!fault) {
        pthread_mutex_lock(&guard->lock);
        guard->settings = next;
        pthread_mutex_unlock(&guard->lock);
    }
    guard->is_stale = fault != NULL;
    web_settings_unref(fault ? next : old);
    buffer_free(&problem);
}

struct web_settings *guard_settings(struct guard *guard)
{
    if (!guard)
        return NULL;
    pthread_mutex_lock(&guard->lock);

    struct web_settings *settings = web_settings_ref(guard->settings);

    pthread_mutex_unlock(&guard->lock);
    return settings;
}

bool guard_has_tls(const struct guard *guard)
{
    return guard && guard->has_tls;
}

int guard_listener(const struct guard *guard, unsigned server)
{
    return guard ? guard->listeners[server] : -1;
}

double guard_refusals(const struct guard *guard)
{
    return guard ? (double)guard->refusals : NAN;
}

double guard_is_current(const struct guard *guard)
{
    return guard ? (double)!guard->is_stale : NAN;
}

bool guard_authenticates(struct guard *guard, const struct web_settings *of_session)
{
    struct web_settings *settings = guard_settings(guard);
    const struct web_settings *tls = of_session ? of_session : settings;
    bool authenticates =
        settings &&
        (settings->config.users.count ||
         (tls->credentials && tls->config.client_auth == CLIENT_AUTH_REQUIRE_AND_VERIFY));

    web_settings_unref(settings);
    return authenticates;
}
