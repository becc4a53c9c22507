/* Every output of the agent, from one table, started and stopped together. */
#pragma once

#include "agent/serve/output.h"

#define OUTPUT_LIMIT 8

struct outputs {
    struct output_context *context;
    void *states[OUTPUT_LIMIT];
};

/* As each output's function of that name. The two that return an exit status log a failure. */
bool outputs_check(const struct config *config, struct buffer *problem);
int outputs_prepare(struct outputs *outputs, struct output_context *context,
                    const char *web_config_file);
int outputs_start(struct outputs *outputs);
/* End the publisher first. Takes a zeroed struct. */
void outputs_stop(struct outputs *outputs);
