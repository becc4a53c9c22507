#include "agent/serve/http/host_check.h"

#include <netdb.h>
#include <sys/utsname.h>

#include "config/address.h"

static bool listens_on_loopback(struct MHD_Connection *connection)
{
    struct MHD_Daemon *daemon =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_DAEMON)->daemon;
    struct sockaddr_storage bound;
    socklen_t size = sizeof(bound);
    char host[NI_MAXHOST];

    return getsockname(MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_LISTEN_FD)->listen_fd,
                       (struct sockaddr *)&bound, &size) ||
           getnameinfo((struct sockaddr *)&bound, size, host, sizeof(host), NULL, 0,
                       NI_NUMERICHOST) ||
           host_kind_of(host) == HOST_LOOPBACK;
}

static bool is_our_name(const struct output_context *output_context, const char *name)
{
    struct config_ref *config_ref = current_config_get(output_context->current_config);
    const struct string_list *allowed = &config_ref->config.allowed_hosts;
    struct utsname kernel;
    bool is_ours = host_names_match(name, output_context->run->host.name) ||
                   (uname(&kernel) == 0 && host_names_match(name, kernel.nodename));

    for (size_t i = 0; !is_ours && i < allowed->count; i++)
        is_ours = host_names_match(name, allowed->items[i]);
    config_ref_unref(config_ref);
    return is_ours;
}

bool host_is_allowed(const struct output_context *output_context, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    char name[NI_MAXHOST];

    /* A browser always sends one, and only an IPv6 address has brackets. */
    if (!header || *header == '[')
        return true;
    snprintf(name, sizeof(name), "%.*s", (int)strcspn(header, ":"), header);
    return host_kind_of(name) != HOST_NAME || is_our_name(output_context, name) ||
           !listens_on_loopback(connection);
}
