#include "agent/serve/http/parameters.h"

#include "agent/base/text.h"

struct check {
    const char *const *known;
    uint32_t seen;
    const char *offender;
    bool is_repeated;
};

static enum MHD_Result check_one(void *context, enum MHD_ValueKind kind, const char *name,
                                 const char *value)
{
    struct check *check = context;
    unsigned i = 0;

    (void)kind;
    if (!*name && !value)
        return MHD_YES;
    while (check->known[i] && strcmp(name, check->known[i]) != 0)
        i++;
    check->is_repeated = check->known[i] && (check->seen >> i & 1);
    if (check->is_repeated || !check->known[i]) {
        check->offender = name;
        return MHD_NO;
    }
    check->seen |= UINT32_C(1) << i;
    return MHD_YES;
}

bool parameters_check(struct MHD_Connection *connection, const char *const *known,
                      struct buffer *problem)
{
    struct check check = {.known = known};

    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, check_one, &check);
    if (!check.offender)
        return true;
    text_add_printable(problem, check.offender);
    buffer_add_text(problem, check.is_repeated ? ": give it only once"
                                               : ": no such parameter; this route takes");
    for (size_t i = 0; !check.is_repeated && known[i]; i++)
        buffer_printf(problem, "%s %s", i ? "," : "", known[i]);
    buffer_add_text(problem, "\n");
    return false;
}
