#include "agent/serve/http/page.h"

#define DECLARE(name)                                                                              \
    extern const unsigned char page_##name[];                                                      \
    extern const size_t page_##name##_size
#define CONTENT(name) page_##name, &page_##name##_size

#define SCRIPT "text/javascript; charset=utf-8"
/* Even a name that slipped through as markup could neither run nor reach outside. */
#define POLICY "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'"

DECLARE(index_html);
DECLARE(page_css);
DECLARE(page_js);
DECLARE(draw_js);
DECLARE(panels_js);
DECLARE(stream_js);
DECLARE(sums_js);

static const struct page_file {
    const char *path, *type;
    const unsigned char *bytes;
    const size_t *size;
} files[] = {
    {"/", "text/html; charset=utf-8", CONTENT(index_html)},
    {"/page/page.css", "text/css; charset=utf-8", CONTENT(page_css)},
    {"/page/page.js", SCRIPT, CONTENT(page_js)},
    {"/page/draw.js", SCRIPT, CONTENT(draw_js)},
    {"/page/panels.js", SCRIPT, CONTENT(panels_js)},
    {"/page/stream.js", SCRIPT, CONTENT(stream_js)},
    {"/page/sums.js", SCRIPT, CONTENT(sums_js)},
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
