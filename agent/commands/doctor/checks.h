/* Conditions that sampling depends on. Each is judged by itself, so one fault hides no other. */
#pragma once

#include "agent/commands/doctor/trial.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING,
    VERDICT_PROBLEM
};

struct finding {
    enum verdict verdict;
    struct health health; /* for its cause and fix */
};

struct check {
    const char *name;
    struct finding (*judge)(const struct platform *platform, const struct trial *trial);
};

extern const struct check checks[];
extern const size_t check_count;

const char *verdict_name(enum verdict verdict);
