/* A web server: it finds a session, and renders a page. */
#include "demo/programs/work.h"

static volatile long *sessions;
static volatile long templates[512];

static FUNCTION long load_session(size_t id)
{
    return sessions[id * 31337 % TABLE_WORDS]; /* session */
}

static FUNCTION long render_page(long session)
{
    return templates[session & 511]; /* render */
}

static void serve(size_t turn)
{
    render_page(load_session(turn));
}

int main(void)
{
    sessions = map_table();
    work(serve, 25);
}
