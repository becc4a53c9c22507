#include "agent/serve/http/negotiate.h"

#include <stdlib.h>

#define PROTOBUF_TYPE "application/vnd.google.protobuf"
#define PROTOBUF_MESSAGE "io.prometheus.client.MetricFamily"
#define OPENMETRICS_TYPE "application/openmetrics-text"

/* One element of a header's list. A parameter that is not given is "". */
struct offer {
    char text[256];
    const char *name, *version, *proto, *encoding;
    double quality;
};

static char *trim(char *text)
{
    static const char padding[] = " \t\"";

    text += strspn(text, padding);
    for (size_t length = strlen(text); length && strchr(padding, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static void take_parameter(struct offer *offer, char *value)
{
    const char *key = trim(strsep(&value, "="));

    if (!value)
        return;
    if (strcasecmp(key, "q") == 0)
        offer->quality = strtod(trim(value), NULL);
    else if (strcasecmp(key, "version") == 0)
        offer->version = trim(value);
    else if (strcasecmp(key, "proto") == 0)
        offer->proto = trim(value);
    else if (strcasecmp(key, "encoding") == 0)
        offer->encoding = trim(value);
}

static bool next_offer(const char **header, struct offer *offer)
{
    if (!*header || !**header)
        return false;

    size_t length = strcspn(*header, ",");
    char *rest = offer->text;

    *offer = (struct offer){.version = "", .proto = "", .encoding = "", .quality = 1};
    /* Nothing that we know is this long, and a cut might remove its q=0. */
    if (length < sizeof(offer->text))
        memcpy(offer->text, *header, length);
    *header += length + ((*header)[length] == ',');
    offer->name = trim(strsep(&rest, ";"));
    while (rest)
        take_parameter(offer, strsep(&rest, ";"));
    return true;
}

static bool is_named(const struct offer *offer, const char *name)
{
    return strcasecmp(offer->name, name) == 0;
}

static bool has_version(const struct offer *offer, const char *version)
{
    return !*offer->version || strcmp(offer->version, version) == 0;
}

static bool find_format(const struct offer *offer, enum metrics_format *format)
{
    if (is_named(offer, PROTOBUF_TYPE)) {
        *format = FORMAT_PROTOBUF;
        return strcmp(offer->proto, PROTOBUF_MESSAGE) == 0 &&
               strcmp(offer->encoding, "delimited") == 0;
    }
    if (is_named(offer, OPENMETRICS_TYPE)) {
        *format = FORMAT_OPENMETRICS;
        return has_version(offer, "1.0.0");
    }
    *format = FORMAT_TEXT;
    return (is_named(offer, "text/plain") && has_version(offer, "0.0.4")) ||
           is_named(offer, "text/*") || is_named(offer, "*/*");
}

enum metrics_format negotiate_format(const char *accept)
{
    enum metrics_format best = FORMAT_TEXT, format;
    double best_quality = 0;

    for (struct offer offer; next_offer(&accept, &offer);) {
        if (find_format(&offer, &format) && offer.quality > best_quality) {
            best = format;
            best_quality = offer.quality;
        }
    }
    return best;
}

bool negotiate_gzip(const char *accept_encoding)
{
    for (struct offer offer; next_offer(&accept_encoding, &offer);)
        if (is_named(&offer, "gzip"))
            return offer.quality > 0;
    return false;
}

const char *negotiate_content_type(enum metrics_format format)
{
    static const char *const types[] = {
        [FORMAT_TEXT] = "text/plain; version=0.0.4; charset=utf-8",
        [FORMAT_OPENMETRICS] =
            OPENMETRICS_TYPE "; version=1.0.0; charset=utf-8; escaping=underscores",
        [FORMAT_PROTOBUF] = PROTOBUF_TYPE "; proto=" PROTOBUF_MESSAGE "; encoding=delimited",
    };

    return types[format];
}
