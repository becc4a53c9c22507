#include "config/web.h"

#include <string.h>

#include "collectors/base/macros.h"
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

/* To ignore one of these would leave the server more open than its operator believes. */
static bool refuse(const struct key *key, const struct tree_node *node, void *field,
                   struct config_error *error)
{
    (void)field;
    return (!node->text && !node->count) ||
           config_fail(error, node->at, "%s is not supported; remove it, or put a proxy in front",
                       key->path);
}

static const struct key_type type_refused = {.parse = refuse};

static const char *const versions[] = {"TLS12", "TLS13", NULL};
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
    {TLS "client_allowed_sans", .type = &type_refused},
    {TLS "cipher_suites", .type = &type_refused},
    {TLS "curve_preferences", .type = &type_refused},
    /* The toolkit ignores the first too. The second can only turn off what HTTP here never has. */
    {TLS "prefer_server_cipher_suites", &type_bool, FIELD(ignored)},
    {"http_server_config.http2", &type_bool, FIELD(ignored)},
    {"http_server_config.headers", &type_pairs, FIELD(headers), .max = 5, .check_pair = check_header},
    {"basic_auth_users", &type_pairs, FIELD(users), .max = 1024, .check_pair = check_user},
    {"rate_limit", .type = &type_refused},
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
    tree_free(&tree);
    return loaded;
}

void web_config_free(struct web_config *config)
{
    keys_release(&web_keys, config);
}
