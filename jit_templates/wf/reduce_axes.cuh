// The kernels of an axes plan.
#pragma once

#include "wf/reduce.cuh"
#include "wf/reduce_boxes.cuh"
#include "wf/reduce_direct.cuh"
