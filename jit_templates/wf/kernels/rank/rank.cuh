// The kernels that select by rank. Lines that fit in shared memory take lines.cuh. Longer ones are
// first narrowed by turns of sample.cuh and filter.cuh.
#pragma once

#include "wf/kernels/rank/filter.cuh"
#include "wf/kernels/rank/lines.cuh"
