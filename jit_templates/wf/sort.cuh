// The kernels of a sort.
#pragma once

#include "wf/sort_merge.cuh"
#include "wf/sort_radix.cuh"
#include "wf/sort_segments.cuh"
#include "wf/staging.cuh"
