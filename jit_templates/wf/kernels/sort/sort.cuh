// The kernels of a sort. Lines of one length take a radix sort (radix_sort.cuh) or a merge sort
// (merge_sort.cuh), and ragged segments a merge sort (segments.cuh). All of these work on dense
// buffers, and staging.cuh copies any other input and output to and from those.
#pragma once

#include "wf/kernels/sort/merge_sort.cuh"
#include "wf/kernels/sort/radix_sort.cuh"
#include "wf/kernels/sort/segments.cuh"
#include "wf/kernels/sort/staging.cuh"
