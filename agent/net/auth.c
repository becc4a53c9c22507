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

struct auth {
    const char *path;
    bool has_tls;
    int listeners[AUTH_LISTENERS];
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
    int64_t paid_until_ns; /* each request takes one interval of the rate limit */
};

static bool remembers(const struct memory *memory, const uint8_t *digest)
{
    for (size_t i = 0; i < memory->count && i < MEMORY_LENGTH; i++)
        if (memcmp(memory->digests[i], digest, DIGEST_SIZE) == 0)
            return true;
    return false;
}

static void drop_first_question(struct auth *auth)
{
    free(auth->queue[0].authorization);
    web_settings_unref(auth->queue[0].settings);
    memmove(auth->queue, auth->queue + 1, --auth->queued * sizeof(auth->queue[0]));
}

static void *answer_questions(void *context)
{
    struct auth *auth = context;

    pthread_setname_np(pthread_self(), "passwords");
    pthread_mutex_lock(&auth->lock);
    while (!auth->stopping) {
        if (!auth->queued) {
            pthread_cond_wait(&auth->asked, &auth->lock);
            continue;
        }

        struct question question = auth->queue[0];

        pthread_mutex_unlock(&auth->lock);

        bool is_right = password_is_right(&question.settings->config.users, question.authorization);
        struct memory *memory = is_right ? &auth->right : &auth->wrong;

        pthread_mutex_lock(&auth->lock);
        memcpy(memory->digests[memory->count++ % MEMORY_LENGTH], question.digest, DIGEST_SIZE);
        drop_first_question(auth);
        for (unsigned i = 0; i < AUTH_LISTENERS; i++)
            eventfd_write(auth->listeners[i], 1);
    }
    pthread_mutex_unlock(&auth->lock);
    return NULL;
}

static enum admission admit_locked(struct auth *auth, const char *authorization)
{
    struct question question = {0};
    uint8_t key[2 * DIGEST_SIZE];

    if (!auth->settings->config.users.count)
        return ADMITTED;
    if (!authorization || strlen(authorization) > MAX_AUTHORIZATION_BYTES)
        return REFUSED;
    /* Keyed by the users too, so that a verdict lasts exactly as long as they do. */
    memcpy(mempcpy(key, auth->secret, DIGEST_SIZE), auth->settings->users_digest, DIGEST_SIZE);
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, key, sizeof(key), authorization, strlen(authorization),
                         question.digest))
        return OVERLOADED;
    if (remembers(&auth->right, question.digest))
        return ADMITTED;
    if (remembers(&auth->wrong, question.digest))
        return REFUSED;
    for (size_t i = 0; i < auth->queued; i++)
        if (memcmp(auth->queue[i].digest, question.digest, DIGEST_SIZE) == 0)
            return UNDECIDED;
    question.authorization = auth->queued < QUEUE_LENGTH ? strdup(authorization) : NULL;
    if (!question.authorization)
        return OVERLOADED;
    question.settings = web_settings_ref(auth->settings);
    auth->queue[auth->queued++] = question;
    pthread_cond_signal(&auth->asked);
    return UNDECIDED;
}

enum admission auth_admit(struct auth *auth, const char *authorization)
{
    if (!auth)
        return ADMITTED;
    pthread_mutex_lock(&auth->lock);

    enum admission admission = admit_locked(auth, authorization);

    pthread_mutex_unlock(&auth->lock);
    auth->refusals += admission == REFUSED;
    return admission;
}

bool auth_has_room(struct auth *auth, int64_t now_ns)
{
    if (!auth)
        return true;
    pthread_mutex_lock(&auth->lock);

    const struct web_config *config = &auth->settings->config;
    int64_t interval_ns = (int64_t)config->request_interval_ns,
            most_ns = interval_ns * (int64_t)config->request_burst;

    int64_t owed_ns = auth->paid_until_ns < now_ns ? 0 : auth->paid_until_ns - now_ns;

    /* A reload may have shortened the interval. */
    owed_ns = owed_ns < most_ns ? owed_ns : most_ns;

    bool has_room = owed_ns <= most_ns - interval_ns;

    auth->paid_until_ns = now_ns + owed_ns + (has_room ? interval_ns : 0);
    pthread_mutex_unlock(&auth->lock);
    return has_room;
}

bool auth_start(struct auth **out, const char *path, struct buffer *problem)
{
    struct auth *auth = *out = path ? malloc(sizeof(*auth)) : NULL;

    if (auth) {
        *auth = (struct auth){
            .path = path,
            .listeners = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                          eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)},
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .asked = PTHREAD_COND_INITIALIZER,
            .settings = web_settings_load(path, NULL, problem),
        };
        auth->has_tls = auth->settings && auth->settings->credentials;
        auth->has_hasher = auth->settings && auth->listeners[0] >= 0 && auth->listeners[1] >= 0 &&
                           gnutls_rnd(GNUTLS_RND_KEY, auth->secret, DIGEST_SIZE) == 0 &&
                           pthread_create(&auth->hasher, NULL, answer_questions, auth) == 0;
    }
    if (!path || (auth && auth->has_hasher))
        return true;
    if (!problem->size)
        buffer_add_text(problem, "out of memory or descriptors");
    auth_stop(auth);
    *out = NULL;
    return false;
}

void auth_stop(struct auth *auth)
{
    if (!auth)
        return;
    pthread_mutex_lock(&auth->lock);
    auth->stopping = true;
    pthread_cond_signal(&auth->asked);
    pthread_mutex_unlock(&auth->lock);
    if (auth->has_hasher)
        pthread_join(auth->hasher, NULL);
    while (auth->queued)
        drop_first_question(auth);
    for (unsigned i = 0; i < AUTH_LISTENERS; i++)
        if (auth->listeners[i] >= 0)
            close(auth->listeners[i]);
    web_settings_unref(auth->settings);
    free(auth);
}

static const char *why_not_in_place(const struct auth *auth, const struct web_settings *next)
{
    if (!!next->credentials != auth->has_tls)
        return "turning TLS on or off needs a restart";
    /* An editor that rewrites the file leaves it empty for a moment. */
    if (auth->settings->config.users.count && !next->config.users.count)
        return "turning passwords off needs a restart";
    return NULL;
}

void auth_refresh(struct auth *auth)
{
    struct buffer problem = {0};

    if (!auth || file_watch_is_pipe(auth->path))
        return;

    struct web_settings *old = auth->settings, *next = web_settings_load(auth->path, old, &problem);
    const char *fault = next ? why_not_in_place(auth, next) : buffer_text(&problem);

    if (fault && !auth->is_stale)
        log_at(LOG_ERROR, "the web configuration is bad, and the last good one stays", "cause",
               fault);
    if (!fault && next != old)
        log_at(LOG_INFO, "the web configuration has changed", "file", auth->path);
    if (!fault) {
        pthread_mutex_lock(&auth->lock);
        auth->settings = next;
        pthread_mutex_unlock(&auth->lock);
    }
    auth->is_stale = fault != NULL;
    web_settings_unref(fault ? next : old);
    buffer_free(&problem);
}

struct web_settings *auth_settings(struct auth *auth)
{
    if (!auth)
        return NULL;
    pthread_mutex_lock(&auth->lock);

    struct web_settings *settings = web_settings_ref(auth->settings);

    pthread_mutex_unlock(&auth->lock);
    return settings;
}

bool auth_has_tls(const struct auth *auth)
{
    return auth && auth->has_tls;
}

int auth_listener(const struct auth *auth, unsigned server)
{
    return auth ? auth->listeners[server] : -1;
}

double auth_refusals(const struct auth *auth)
{
    return auth ? (double)auth->refusals : NAN;
}

double auth_is_current(const struct auth *auth)
{
    return auth ? (double)!auth->is_stale : NAN;
}

bool auth_authenticates(struct auth *auth, const struct web_settings *of_session)
{
    struct web_settings *settings = auth_settings(auth);
    const struct web_settings *tls = of_session ? of_session : settings;
    bool authenticates =
        settings &&
        (settings->config.users.count ||
         (tls->credentials && tls->config.client_auth == CLIENT_AUTH_REQUIRE_AND_VERIFY));

    web_settings_unref(settings);
    return authenticates;
}
