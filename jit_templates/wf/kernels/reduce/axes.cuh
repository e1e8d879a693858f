// The kernels of a reduce over axes, of which the host picks one for each call. A dense input with
// one output is a range (range.cuh). A small input is read straight from global memory
// (direct.cuh). Any other goes through shared memory, one N-d tile at a time (tiled.cuh).
#pragma once

#include "wf/kernels/reduce/direct.cuh"
#include "wf/kernels/reduce/range.cuh"
#include "wf/kernels/reduce/tiled.cuh"
