#include "agent/net/tls_policy.h"

#include <gnutls/x509.h>

#include "agent/net/link.h"
#include "agent/net/peer_names.h"
#include "config/tls_names.h"

/* libmicrohttpd takes the session's own pointer, and nobody has a cache of sessions. */
static const struct tls_policy *policy_of(gnutls_session_t session)
{
    return gnutls_db_get_ptr(session);
}

static int verify_client(gnutls_session_t session)
{
    const struct web_config *config = policy_of(session)->config;
    /* With the purpose, or any server certificate from the same CA would pass. */
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID,
                                     (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT, 0};
    bool is_allowed = !config->client_names.count;
    unsigned status = 0, count = 0;

    if (config->client_auth == CLIENT_AUTH_VERIFY_IF_GIVEN && is_allowed &&
        (!gnutls_certificate_get_peers(session, &count) || !count))
        return 0;
    for (size_t i = 0; !is_allowed && i < config->client_names.count; i++)
        is_allowed = peer_has_alternative_name(session, config->client_names.items[i]);
    return !is_allowed || gnutls_certificate_verify_peers(session, &purpose, 1, &status) || status
               ? GNUTLS_E_CERTIFICATE_ERROR
               : 0;
}

/* GnuTLS has one list of ciphers for all versions, and `cipher_suites` is not about 1.3. */
static int after_hello(gnutls_session_t session)
{
    return gnutls_protocol_get_version(session) == GNUTLS_TLS1_2
               ? gnutls_priority_set(session, policy_of(session)->for_1_2)
               : 0;
}

static bool has_rsa_key(gnutls_certificate_credentials_t credentials)
{
    gnutls_x509_crt_t certificate;
    gnutls_datum_t der;

    if (gnutls_certificate_get_crt_raw(credentials, 0, 0, &der) ||
        gnutls_x509_crt_init(&certificate))
        return false;

    int algorithm = gnutls_x509_crt_import(certificate, &der, GNUTLS_X509_FMT_DER)
                        ? GNUTLS_PK_UNKNOWN
                        : gnutls_x509_crt_get_pk_algorithm(certificate, NULL);

    gnutls_x509_crt_deinit(certificate);
    return algorithm == GNUTLS_PK_RSA || algorithm == GNUTLS_PK_RSA_PSS;
}

/* False if none suits the key. */
static bool add_suites(struct buffer *text, const struct string_list *names, bool is_rsa)
{
    bool has_any = false;

    buffer_printf(text, ":-CIPHER-ALL:-MAC-ALL:-KX-ALL:+ECDHE-%s", is_rsa ? "RSA" : "ECDSA");
    for (size_t i = 0; i < names->count; i++) {
        const struct cipher_suite *suite = cipher_suite_find(names->items[i]);

        if (suite->priorities && suite->needs_rsa_key == is_rsa) {
            buffer_add_text(text, suite->priorities);
            has_any = true;
        }
    }
    return has_any;
}

static bool compile(gnutls_priority_t *priority, struct buffer *text)
{
    gnutls_priority_t compiled;
    const char *words = buffer_text(text);

    if (text->failed || gnutls_priority_init(&compiled, words, NULL))
        return false;
    *priority = compiled;
    return true;
}

const char *tls_policy_init(struct tls_policy *policy, const struct web_config *config,
                            gnutls_certificate_credentials_t credentials)
{
    bool has_1_2 = config->min_version <= TLS_1_2, has_1_3 = config->max_version == TLS_1_3;
    struct buffer text = {0}, narrow = {0};
    const char *fault = NULL;

    *policy = (struct tls_policy){.config = config};
    buffer_add_text(&text, TLS_PRIORITIES(""));
    /* Plain RSA would get round the curves. */
    if (config->curves.count)
        buffer_add_text(&text, ":-RSA:-DHE-RSA:-GROUP-ALL");
    for (size_t i = 0; i < config->curves.count; i++)
        buffer_add_text(&text, curve_priority(config->curves.items[i]));
    buffer_printf(&narrow, "%s" TLS_1_2_ON, buffer_text(&text));

    bool is_narrowed = has_1_2 && config->cipher_suites.count;

    if (is_narrowed && !add_suites(&narrow, &config->cipher_suites, has_rsa_key(credentials)))
        has_1_2 = is_narrowed = false;
    buffer_printf(&text, "%s%s", has_1_3 ? TLS_1_3_ON : "", has_1_2 ? TLS_1_2_ON : "");
    if (!has_1_2 && !has_1_3)
        fault = "none of cipher_suites is one of ECDHE for this kind of key; add one";
    else if (!compile(&policy->usual, &text) ||
             (is_narrowed && !compile(&policy->for_1_2, &narrow)))
        fault =
            "GnuTLS here refuses these versions, cipher_suites and curve_preferences; list more";
    if (config->client_auth >= CLIENT_AUTH_VERIFY_IF_GIVEN)
        gnutls_certificate_set_verify_function(credentials, verify_client);
    buffer_free(&text);
    buffer_free(&narrow);
    return fault;
}

bool tls_policy_apply(const struct tls_policy *policy, gnutls_session_t session)
{
    const struct web_config *config = policy->config;
    bool is_optional =
        config->client_auth == CLIENT_AUTH_REQUEST ||
        (config->client_auth == CLIENT_AUTH_VERIFY_IF_GIVEN && !config->client_names.count);

    gnutls_db_set_ptr(session, (void *)policy);
    if (config->client_auth != CLIENT_AUTH_NONE)
        gnutls_certificate_server_set_request(session, is_optional ? GNUTLS_CERT_REQUEST
                                                                   : GNUTLS_CERT_REQUIRE);
    if (policy->for_1_2)
        gnutls_handshake_set_post_client_hello_function(session, after_hello);
    return gnutls_priority_set(session, policy->usual) == 0;
}

void tls_policy_free(struct tls_policy *policy)
{
    if (policy->usual)
        gnutls_priority_deinit(policy->usual);
    if (policy->for_1_2)
        gnutls_priority_deinit(policy->for_1_2);
}
