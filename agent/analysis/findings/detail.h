/* What the names of processes and data, and the contended lines, add to each workload. */
#pragma once

#include "agent/analysis/findings/examination.h"

void detail_examine(struct examination *examination);
