/* What to change, in the terms of whoever manages the group. Commands are printed, and never run.
 */
#pragma once

#include "agent/analysis/findings/rule.h"

/* The command may be NULL or empty. It is released. */
__attribute__((format(printf, 3, 4))) void fix_add(struct finding *finding, struct buffer *command,
                                                   const char *format, ...);

/* Keeps its threads to that node, and with `moves_pages` brings its pages there. */
void fix_by_binding(const struct examination *examination, const struct workload *workload,
                    int32_t node, bool moves_pages, struct finding *finding);
/* `cpus` is a list such as "0-7,64-71", or NULL if the caches are not known. */
void fix_by_caches(const struct examination *examination, const struct workload *workload,
                   const char *cpus, struct finding *finding);
void fix_by_huge_pages(const struct examination *examination, const struct workload *workload,
                       struct finding *finding);
void fix_by_promotion(const struct examination *examination, const struct workload *workload,
                      struct finding *finding);
void fix_by_cpu_limit(const struct examination *examination, const struct workload *workload,
                      struct finding *finding);
