#include "config/web.h"

#include <string.h>

#include "collectors/base/macros.h"
#include "config/tls_names.h"
#include "config/types.h"

#define BCRYPT_LENGTH 60
#define BCRYPT_ALPHABET "./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

/* Anything else, crypt() would take for a DES salt. */
static bool is_bcrypt(const char *hash)
{
    if (strlen(hash) != BCRYPT_LENGTH || strncmp(hash, "$2", 2) != 0 || !strchr("aby", hash[2]))
        return false;
    return hash[3] == '$' && strspn(hash + 4, "0123456789") == 2 && hash[6] == '$' &&
           strncmp(hash + 4, "04", 2) >= 0 && strncmp(hash + 4, "16", 2) <= 0 &&
           strspn(hash + 7, BCRYPT_ALPHABET) == BCRYPT_LENGTH - 7;
}

static bool check_user(const struct key *key, const struct tree_node *name,
                       const struct tree_node *value, struct config_error *error)
{
    if (strchr(name->text, ':'))
        return config_fail(error, name->at, "%s: a user's name has a colon; put a space after it",
                           key->path);
    return is_bcrypt(value->text) ||
           config_fail(error, value->at,
                       "%s: expected a bcrypt hash of cost 4 to 16; make one with "
                       "`htpasswd -nBC 10 \"\"`",
                       key->path);
}

static bool check_header(const struct key *key, const struct tree_node *name,
                         const struct tree_node *value, struct config_error *error)
{
    static const char *const allowed[] = {"Content-Security-Policy", "Strict-Transport-Security",
                                          "X-XSS-Protection", "X-Frame-Options",
                                          "X-Content-Type-Options"};

    if (strpbrk(value->text, "\r\n"))
        return type_mismatch(key, value, "a value on one line", error);
    for (size_t i = 0; i < ARRAY_LENGTH(allowed); i++)
        if (strcmp(name->text, allowed[i]) == 0)
            return true;
    return type_mismatch(key, name, "a security header such as Strict-Transport-Security", error);
}

static bool check_suite(const struct key *key, const struct tree_node *item,
                        struct config_error *error)
{
    return cipher_suite_find(item->text) ||
           type_mismatch(key, item, "a name such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", error);
}

static bool check_curve(const struct key *key, const struct tree_node *item,
                        struct config_error *error)
{
    return curve_priority(item->text) ||
           type_mismatch(key, item, "X25519, CurveP256, CurveP384 or CurveP521", error);
}

static const char *const versions[] = {"TLS10", "TLS11", "TLS12", "TLS13", NULL};
static const char *const client_auths[] = {"NoClientCert",
                                           "RequestClientCert",
                                           "RequireAnyClientCert",
                                           "RequireClientCert",
                                           "VerifyClientCertIfGiven",
                                           "RequireAndVerifyClientCert",
                                           NULL};

#define FIELD(member) .offset = offsetof(struct web_config, member)
#define TLS "tls_server_config."

/* clang-format off */
static const struct key keys[] = {
    {TLS "cert_file", &type_string, FIELD(cert.file)},
    {TLS "cert", &type_string, FIELD(cert.text)},
    {TLS "key_file", &type_string, FIELD(key.file)},
    {TLS "key", &type_string, FIELD(key.text)},
    {TLS "client_ca_file", &type_string, FIELD(client_ca.file)},
    {TLS "client_ca", &type_string, FIELD(client_ca.text)},
    {TLS "client_auth_type", &type_choice, FIELD(client_auth), .choices = client_auths},
    {TLS "min_version", &type_choice, FIELD(min_version), "TLS12", .choices = versions},
    {TLS "max_version", &type_choice, FIELD(max_version), "TLS13", .choices = versions},
    {TLS "client_allowed_sans", &type_strings, FIELD(client_names)},
    {TLS "cipher_suites", &type_strings, FIELD(cipher_suites), .check = check_suite},
    {TLS "curve_preferences", &type_strings, FIELD(curves), .check = check_curve},
    /* The toolkit ignores the first too. The second can only turn off what HTTP here never has. */
    {TLS "prefer_server_cipher_suites", &type_bool, FIELD(ignored)},
    {"http_server_config.http2", &type_bool, FIELD(ignored)},
    {"http_server_config.headers", &type_pairs, FIELD(headers), .max = 5, .check_pair = check_header},
    {"basic_auth_users", &type_pairs, FIELD(users), .max = 1024, .check_pair = check_user},
    {"rate_limit.interval", &type_quantity, FIELD(request_interval_ns), .quantity = &quantity_duration, .max = 86400 * NS_PER_SECOND},
    {"rate_limit.burst", &type_quantity, FIELD(request_burst), .quantity = &quantity_count, .max = 100000},
};
/* clang-format on */

static const struct key_table web_keys = {keys, ARRAY_LENGTH(keys)};

static const char *find_tls_fault(const struct web_config *config, bool has_section)
{
    const struct pem *pems[] = {&config->cert, &config->key, &config->client_ca};

    for (size_t i = 0; i < ARRAY_LENGTH(pems); i++)
        if (pems[i]->file && pems[i]->text)
            return "a certificate or key is given both inline and as a file; keep one";
    if (has_section && !(pem_is_set(&config->cert) && pem_is_set(&config->key)))
        return "TLS needs both cert_file and key_file";
    if (pem_is_set(&config->client_ca) && config->client_auth == CLIENT_AUTH_NONE)
        return "a client CA does nothing by itself; add client_auth_type: "
               "RequireAndVerifyClientCert";
    if (!pem_is_set(&config->client_ca) && config->client_auth >= CLIENT_AUTH_VERIFY_IF_GIVEN)
        return "verifying clients needs client_ca_file";
    if (config->client_names.count && config->client_auth < CLIENT_AUTH_VERIFY_IF_GIVEN)
        return "anyone can put a name in a certificate, so client_allowed_sans needs "
               "client_auth_type: RequireAndVerifyClientCert";
    if (config->max_version < TLS_1_2)
        return "nothing below TLS12 is served; raise max_version";
    return config->min_version > config->max_version ? "min_version is above max_version" : NULL;
}

bool web_config_load(struct web_config *config, const char *bytes, size_t size,
                     struct config_error *error)
{
    struct tree tree;

    *config = (struct web_config){0};

    bool loaded =
        tree_parse(&tree, bytes, size, error) && keys_load(&web_keys, tree.root, config, error);
    const struct tree_node *section = loaded ? tree_get(tree.root, "tls_server_config") : NULL;
    const char *fault = section ? find_tls_fault(config, section->count > 0) : NULL;

    if (fault)
        loaded = config_fail(error, section->at, "tls_server_config: %s", fault);
    if (loaded && config->request_interval_ns && !config->request_burst)
        loaded = config_fail(error, tree_get(tree.root, "rate_limit")->at,
                             "rate_limit: it would refuse every request; add a burst of 1 or more");
    tree_free(&tree);
    return loaded;
}

void web_config_free(struct web_config *config)
{
    keys_release(&web_keys, config);
}
