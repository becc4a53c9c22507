#define CURL_DISABLE_TYPECHECK
#include "agent/net/fetch.h"

#include "collectors/base/library.h"
#include "collectors/base/macros.h"
#include "config/url.h"

#define LIBRARY "libcurl.so.4"
#define CONNECT_MS 5000L

static struct {
    __typeof__(curl_global_init) *global_init;
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_reset) *reset;
    CURLcode (*set)(CURL *, CURLoption, ...);
    CURLcode (*get)(CURL *, CURLINFO, ...);
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_slist_append) *append;
    __typeof__(curl_slist_free_all) *free_list;
} curl;

bool fetch_load_library(struct buffer *problem)
{
    const struct library_function functions[] = {
        {"curl_global_init", &curl.global_init}, {"curl_easy_init", &curl.init},
        {"curl_easy_reset", &curl.reset},        {"curl_easy_setopt", &curl.set},
        {"curl_easy_getinfo", &curl.get},        {"curl_easy_perform", &curl.perform},
        {"curl_easy_cleanup", &curl.cleanup},    {"curl_easy_strerror", &curl.describe},
        {"curl_slist_append", &curl.append},     {"curl_slist_free_all", &curl.free_list},
    };

    if (curl.free_list)
        return true;

    if (library_load(LIBRARY, functions, ARRAY_LENGTH(functions)) && curl.global_init &&
        curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        return true;
    buffer_printf(problem,
                  "cannot load " LIBRARY "; install the package libcurl4 (elsewhere: libcurl)");
    return false;
}

struct transfer {
    CURL *handle;
    const struct fetch_request *request;
};

static size_t on_data(char *bytes, size_t one, size_t size, void *context)
{
    const struct transfer *transfer = context;
    const struct fetch_request *request = transfer->request;
    long status = 0;

    (void)one;
    curl.get(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
    if (status / 100 != 2 && !request->takes_errors)
        return size;
    return request->take(request->context, (const uint8_t *)bytes, size) ? size : 0;
}

static int on_progress(void *context, curl_off_t down_total, curl_off_t down, curl_off_t up_total,
                       curl_off_t up)
{
    const struct fetch_request *request = ((const struct transfer *)context)->request;

    (void)down_total, (void)down, (void)up_total, (void)up;
    return !request->goes_on(request->context);
}

/* NULL if there is no memory. */
static struct curl_slist *list_headers(const struct headers *headers)
{
    struct curl_slist *list = curl.append(NULL, "Expect:");

    for (size_t i = 0; list && i < headers->count; i++) {
        struct buffer line = {0};

        buffer_printf(&line, "%s: %s", headers->names[i], headers->values[i]);
        if (!*buffer_text(&line) || !curl.append(list, line.bytes)) {
            curl.free_list(list);
            list = NULL;
        }
        buffer_free(&line);
    }
    return list;
}

static bool leaves_this_host(const char *text)
{
    struct url url;

    return url_parse(&url, text) && host_kind_of(url.address.host) >= HOST_ADDRESS;
}

static void set_options(struct transfer *transfer)
{
    const struct fetch_request *request = transfer->request;
    CURL *handle = transfer->handle;

    curl.set(handle, CURLOPT_URL, request->url);
    /* A proxy would see the password, and then reach its own loopback instead of ours. */
    if (!leaves_this_host(request->url))
        curl.set(handle, CURLOPT_PROXY, "");
    curl.set(handle, CURLOPT_USERAGENT, "ibs_exporter/" IBS_VERSION);
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_MS);
    curl.set(handle, CURLOPT_TIMEOUT_MS, (long)(request->timeout_ns / NS_PER_MS));
    curl.set(handle, CURLOPT_WRITEFUNCTION, on_data);
    curl.set(handle, CURLOPT_WRITEDATA, transfer);
    curl.set(handle, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl.set(handle, CURLOPT_XFERINFODATA, transfer);
    curl.set(handle, CURLOPT_NOPROGRESS, 0L);
    curl.set(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    curl.set(handle, CURLOPT_SSLCERT, request->tls->cert_file);
    curl.set(handle, CURLOPT_SSLKEY, request->tls->key_file);
    if (request->tls->ca_file) {
        curl.set(handle, CURLOPT_CAINFO, request->tls->ca_file);
        curl.set(handle, CURLOPT_CAPATH, (const char *)NULL); /* or the system's would count too */
    }
    if (request->body) {
        curl.set(handle, CURLOPT_POSTFIELDS, request->body->bytes);
        curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->size);
    }
}

struct fetch_reply fetch(struct fetcher *fetcher, const struct fetch_request *request)
{
    struct fetch_reply result = {0};
    struct curl_slist *headers = list_headers(request->headers);
    CURLcode code = CURLE_OUT_OF_MEMORY;

    if (!fetcher->handle)
        fetcher->handle = curl.init();
    if (fetcher->handle && headers) {
        struct transfer transfer = {fetcher->handle, request};
        curl_off_t retry_after = 0;

        set_options(&transfer);
        curl.set(fetcher->handle, CURLOPT_HTTPHEADER, headers);
        curl.set(fetcher->handle, CURLOPT_ERRORBUFFER, result.failure);
        code = curl.perform(fetcher->handle);
        curl.get(fetcher->handle, CURLINFO_RESPONSE_CODE, &result.status);
        curl.get(fetcher->handle, CURLINFO_RETRY_AFTER, &retry_after);
        result.retry_after_seconds = retry_after;
        curl.reset(fetcher->handle);
    }
    curl.free_list(headers);
    result.is_whole = code == CURLE_OK;
    result.is_unanswered =
        !result.status && (code == CURLE_GOT_NOTHING || code == CURLE_RECV_ERROR ||
                           code == CURLE_SSL_CONNECT_ERROR || code == CURLE_UNSUPPORTED_PROTOCOL);
    result.is_refused = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
                        code == CURLE_SSL_CACERT_BADFILE;
    if (result.status && result.status / 100 != 2)
        snprintf(result.failure, sizeof(result.failure), "HTTP status %ld", result.status);
    else if (code != CURLE_OK && !result.failure[0])
        snprintf(result.failure, sizeof(result.failure), "%s", curl.describe(code));
    return result;
}

void fetcher_free(struct fetcher *fetcher)
{
    if (fetcher->handle)
        curl.cleanup(fetcher->handle);
    fetcher->handle = NULL;
}
