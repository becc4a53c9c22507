/* Whatever the opener allows must keep to the promises of docs/architecture.md. */
#include <linux/perf_event.h>

#include "agent/privsep/opener_process.h"
#include "tests/fuzz/target.h"

#define SECRETS                                                                                    \
    (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX |     \
     PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct opener_policy policy = {{.sysfs = "tests/unit/sysfs"}, false};
    struct perf_request request = {0};

    memcpy(&request, bytes, size < sizeof(request) ? size : sizeof(request));
    if (opener_allows(&policy, &request) &&
        (request.task || (request.sample_type & SECRETS) || (request.flags & PIN_EXCLUSIVELY) ||
         request.type == PERF_TYPE_TRACEPOINT || request.type == PERF_TYPE_BREAKPOINT ||
         (request.type >= PERF_TYPE_MAX && strstr(request.pmu, "probe"))))
        abort();
    return 0;
}
