#include "agent/serve/http/page.h"

#define DECLARE(name)                                                                              \
    extern const unsigned char page_##name[];                                                      \
    extern const size_t page_##name##_size
#define CONTENT(name) page_##name, &page_##name##_size

#define SCRIPT "text/javascript; charset=utf-8"
/* Even a name that slipped through as markup could neither run nor reach outside. */
#define POLICY                                                                                     \
    "default-src 'self'; script-src 'self' "                                                       \
    "'sha256-flwD2lQF0z6OIJJO6NQgbbQgfTj2Dm0K3JtzbQmpyXc='; img-src data:; base-uri 'none'; "      \
    "form-action 'none'"

DECLARE(index_html);
DECLARE(page_css);
DECLARE(api_js);
DECLARE(cache_line_js);
DECLARE(chart_js);
DECLARE(draw_js);
DECLARE(findings_js);
DECLARE(host_js);
DECLARE(names_js);
DECLARE(page_js);
DECLARE(ranking_js);
DECLARE(status_js);
DECLARE(timeline_js);
DECLARE(times_js);
DECLARE(view_js);

static const struct page_file {
    const char *path, *type;
    const unsigned char *bytes;
    const size_t *size;
} files[] = {
    {"/", "text/html; charset=utf-8", CONTENT(index_html)},
    {"/page/page.css", "text/css; charset=utf-8", CONTENT(page_css)},
    {"/page/api.js", SCRIPT, CONTENT(api_js)},
    {"/page/cache_line.js", SCRIPT, CONTENT(cache_line_js)},
    {"/page/chart.js", SCRIPT, CONTENT(chart_js)},
    {"/page/draw.js", SCRIPT, CONTENT(draw_js)},
    {"/page/findings.js", SCRIPT, CONTENT(findings_js)},
    {"/page/host.js", SCRIPT, CONTENT(host_js)},
    {"/page/names.js", SCRIPT, CONTENT(names_js)},
    {"/page/page.js", SCRIPT, CONTENT(page_js)},
    {"/page/ranking.js", SCRIPT, CONTENT(ranking_js)},
    {"/page/status.js", SCRIPT, CONTENT(status_js)},
    {"/page/timeline.js", SCRIPT, CONTENT(timeline_js)},
    {"/page/times.js", SCRIPT, CONTENT(times_js)},
    {"/page/view.js", SCRIPT, CONTENT(view_js)},
};

enum MHD_Result serve_page(const struct http_request *request)
{
    for (const struct page_file *file = files; file < files + ARRAY_LENGTH(files); file++)
        if (strcmp(request->path, file->path) == 0)
            return reply_with(request->exchange, MHD_HTTP_OK,
                              MHD_create_response_from_buffer(*file->size, (void *)file->bytes,
                                                              MHD_RESPMEM_PERSISTENT),
                              HEADERS("Content-Type", file->type, "Content-Security-Policy", POLICY,
                                      "Cache-Control", "no-cache"));
    return reply_with_text(request->exchange, MHD_HTTP_NOT_FOUND, "not found; see /\n");
}
