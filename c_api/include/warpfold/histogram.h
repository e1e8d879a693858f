/* Histogram and bincount, of real samples of a built-in type.
 *
 * Bin i is [edge i, edge i + 1). Samples are compared with edges exactly, whatever their types.
 * Those in no bin, NaNs too, are left out. Every bin of the output is written, once all the
 * inputs have been read, so the output may overlap them. */
#ifndef WARPFOLD_HISTOGRAM_H
#define WARPFOLD_HISTOGRAM_H

#include <warpfold/iterators.h>
#include <warpfold/plan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t wf_binning;
enum {
  /* Between args.lower and args.upper. With integer bounds, edges are exact fractions. With f64
   * bounds, they are those of numpy.linspace. */
  WF_BINS_EVEN = 0,
  WF_BINS_EDGES = 1, /* desc.edges */
  WF_BINS_INDEX = 2  /* bincount: an integer or bool sample is the index of its bin */
};

enum {
  WF_HISTOGRAM_CLOSED = 1 /* the last bin holds its upper edge too, as in NumPy */
};

typedef struct wf_histogram_desc {
  uint64_t struct_size;
  const wf_iter* in;
  const wf_iter* out; /* of a built-in type, which is complex if the weights are */
  /* Optional: each sample adds its weight, not 1. Integers are summed in i64, or u64 in u64. Floats
   * are summed in f64 and complex numbers in complex128, in an order that varies between runs. */
  const wf_iter* weights;
  /* For WF_BINS_EDGES: one more than there are bins, never decreasing. That is not checked: other
   * edges give unspecified counts. Integer edges need integer samples. */
  const wf_iter* edges;
  /* For WF_BINS_EVEN: WF_F64, or for integer samples also WF_I64 or WF_U64. By default it is f64
   * for floats, u64 for u64, and else i64. */
  const wf_type* bounds;
  const wf_build_options* options;
  wf_binning binning;
  uint32_t flags; /* WF_HISTOGRAM_* */
} wf_histogram_desc;

typedef struct wf_histogram_args {
  uint64_t struct_size;
  void* const* in;
  void* const* out;
  uint64_t count;
  uint64_t bin_count; /* from 1 to 2^31 - 1 */
  void* stream;
  void* temp;
  uint64_t temp_size;
  const void* lower; /* host addresses of finite values of type desc.bounds, lower below upper */
  const void* upper;
  void* const* edges;
  void* const* weights;
} wf_histogram_args;

wf_status wf_histogram_build(const wf_histogram_desc* desc, wf_plan** plan);
wf_status wf_histogram_temp_size(const wf_plan* plan, const wf_histogram_args* args,
                                 uint64_t* size);
wf_status wf_histogram_compute(const wf_plan* plan, const wf_histogram_args* args);

#ifdef __cplusplus
}
#endif

#endif
