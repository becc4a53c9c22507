#include "agent/net/peer_names.h"

#include <arpa/inet.h>
#include <gnutls/x509.h>
#include <string.h>

#include "config/address.h"

#define NAME_SIZE 2048

static bool is_same(int type, const char *value, size_t size, const char *name)
{
    unsigned char address[sizeof(struct in6_addr)];

    if (type == GNUTLS_SAN_IPADDRESS)
        return size <= sizeof(address) &&
               inet_pton(size == sizeof(address) ? AF_INET6 : AF_INET, name, address) == 1 &&
               size >= sizeof(struct in_addr) && memcmp(address, value, size) == 0;
    /* A NUL inside it must not end it early. */
    if (strnlen(value, size + 1) != size)
        return false;
    if (type == GNUTLS_SAN_DNSNAME)
        return host_names_match(value, name);
    return (type == GNUTLS_SAN_RFC822NAME || type == GNUTLS_SAN_URI) && strcmp(value, name) == 0;
}

static bool has_alternative_name(gnutls_x509_crt_t certificate, const char *name)
{
    for (unsigned i = 0;; i++) {
        char value[NAME_SIZE + 1] = "";
        size_t size = NAME_SIZE;
        int type = gnutls_x509_crt_get_subject_alt_name(certificate, i, value, &size, NULL);

        if (type < 0 && type != GNUTLS_E_SHORT_MEMORY_BUFFER)
            return false;
        if (type >= 0 && is_same(type, value, size, name))
            return true;
    }
}

static bool has_common_name(gnutls_x509_crt_t certificate, const char *name)
{
    char value[NAME_SIZE + 1] = "";
    size_t size = NAME_SIZE;

    return !gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0, value,
                                          &size) &&
           is_same(GNUTLS_SAN_DNSNAME, value, size, name);
}

static bool has_name(gnutls_session_t session, const char *name, bool or_common_name)
{
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    gnutls_x509_crt_t certificate;

    if (!chain || !count || gnutls_x509_crt_init(&certificate))
        return false;

    bool is_named = !gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) &&
                    (has_alternative_name(certificate, name) ||
                     (or_common_name && has_common_name(certificate, name)));

    gnutls_x509_crt_deinit(certificate);
    return is_named;
}

bool peer_has_alternative_name(gnutls_session_t session, const char *name)
{
    return has_name(session, name, false);
}

bool peer_is_named(gnutls_session_t session, const char *name)
{
    return has_name(session, name, true);
}
