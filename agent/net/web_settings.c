#include "agent/net/web_settings.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <stdlib.h>

#include "config/tree.h"

enum {
    PART_CONFIG,
    PART_CERT,
    PART_KEY,
    PART_CLIENT_CA,
    PART_COUNT
};

static bool read_file(struct buffer *bytes, const char *path, struct buffer *problem)
{
    int err = buffer_add_file(bytes, path, TREE_MAX_BYTES + 1);

    if (err)
        buffer_printf(problem, "%s: %s (it is read without capabilities)", path, strerror(-err));
    return !err;
}

static bool read_pem(struct buffer *bytes, struct pem *pem, const char *named_in,
                     struct buffer *problem)
{
    if (pem->text)
        buffer_add_text(bytes, pem->text);
    return !pem->file ||
           (config_resolve_path(&pem->file, named_in) && read_file(bytes, pem->file, problem));
}

static bool read_parts(struct web_config *config, struct buffer *parts, const char *path,
                       struct buffer *problem)
{
    struct config_error error;

    if (!read_file(&parts[PART_CONFIG], path, problem))
        return false;
    if (!web_config_load(config, buffer_text(&parts[PART_CONFIG]),
                         parts[PART_CONFIG].failed ? 0 : parts[PART_CONFIG].size, &error)) {
        buffer_printf(problem, "%s:%zu:%zu: %s", path, error.at.line, error.at.column,
                      error.message);
        return false;
    }
    return read_pem(&parts[PART_CERT], &config->cert, path, problem) &&
           read_pem(&parts[PART_KEY], &config->key, path, problem) &&
           read_pem(&parts[PART_CLIENT_CA], &config->client_ca, path, problem);
}

static bool digest_parts(uint8_t digest[DIGEST_SIZE], const struct buffer *parts)
{
    gnutls_hash_hd_t hash;
    bool whole = true;

    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256))
        return false;
    for (unsigned i = 0; i < PART_COUNT; i++) {
        gnutls_hash(hash, &parts[i].size, sizeof(parts[i].size));
        gnutls_hash(hash, parts[i].bytes, parts[i].size);
        whole &= !parts[i].failed;
    }
    gnutls_hash_deinit(hash, digest);
    return whole;
}

static bool digest_users(uint8_t digest[DIGEST_SIZE], const struct pairs *users)
{
    struct buffer text = {0};

    for (size_t i = 0; i < users->count; i++)
        buffer_printf(&text, "%s:%s\n", users->items[i].name, users->items[i].value);

    bool digested =
        !text.failed && gnutls_hash_fast(GNUTLS_DIG_SHA256, text.bytes, text.size, digest) == 0;

    buffer_free(&text);
    return digested;
}

static gnutls_datum_t datum_of(const struct buffer *buffer)
{
    return (gnutls_datum_t){(unsigned char *)(buffer->bytes ? buffer->bytes : ""),
                            (unsigned)buffer->size};
}

static bool make_credentials(struct web_settings *settings, const struct buffer *parts,
                             const char *path, struct buffer *problem)
{
    gnutls_datum_t cert = datum_of(&parts[PART_CERT]), key = datum_of(&parts[PART_KEY]),
                   ca = datum_of(&parts[PART_CLIENT_CA]);

    int err = gnutls_certificate_allocate_credentials(&settings->credentials);

    if (!err)
        err = gnutls_certificate_set_x509_key_mem(settings->credentials, &cert, &key,
                                                  GNUTLS_X509_FMT_PEM);
    if (err < 0) {
        buffer_printf(problem, "%s: the certificate and its key, which must be PEM: %s", path,
                      gnutls_strerror(err));
        return false;
    }
    if (pem_is_set(&settings->config.client_ca) &&
        gnutls_certificate_set_x509_trust_mem(settings->credentials, &ca, GNUTLS_X509_FMT_PEM) <=
            0) {
        buffer_printf(problem, "%s: the client CA holds no PEM certificate", path);
        return false;
    }

    const char *fault =
        tls_policy_init(&settings->policy, &settings->config, settings->credentials);

    if (fault)
        buffer_printf(problem, "%s: %s", path, fault);
    return !fault;
}

struct web_settings *web_settings_load(const char *path, struct web_settings *current,
                                       struct buffer *problem)
{
    struct web_settings *settings = calloc(1, sizeof(*settings)), *result = NULL;
    struct buffer parts[PART_COUNT] = {0};

    if (settings) {
        settings->references = 1;
        if (read_parts(&settings->config, parts, path, problem) &&
            digest_parts(settings->digest, parts) &&
            digest_users(settings->users_digest, &settings->config.users)) {
            if (current && memcmp(current->digest, settings->digest, DIGEST_SIZE) == 0)
                result = web_settings_ref(current);
            else if (!pem_is_set(&settings->config.cert) ||
                     make_credentials(settings, parts, path, problem))
                result = settings;
        }
    }
    if (!result && !problem->size)
        buffer_add_text(problem, "out of memory");
    if (result != settings)
        web_settings_unref(settings);
    for (unsigned i = 0; i < PART_COUNT; i++)
        buffer_free(&parts[i]);
    return result;
}

bool web_settings_secure(const struct web_settings *settings, gnutls_session_t session)
{
    return tls_policy_apply(&settings->policy, session) &&
           gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, settings->credentials) == 0;
}

struct web_settings *web_settings_ref(struct web_settings *settings)
{
    atomic_fetch_add(&settings->references, 1);
    return settings;
}

void web_settings_unref(struct web_settings *settings)
{
    if (!settings || atomic_fetch_sub(&settings->references, 1) > 1)
        return;
    if (settings->credentials)
        gnutls_certificate_free_credentials(settings->credentials);
    tls_policy_free(&settings->policy);
    web_config_free(&settings->config);
    free(settings);
}
