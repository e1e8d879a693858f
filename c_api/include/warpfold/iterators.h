/* Iterators: how an algorithm reads its inputs and writes its outputs.
 *
 * An iterator holds types and code. Addresses and values come at compute, as a list of slots: the
 * iterator's own slot first, if it has one, then those of each iterator it was made from, in order.
 * A slot for a value is the value's host address, and the value is copied during the call.
 *
 * Iterators nest, up to 256 in one tree. Memory that is read must not be written while the
 * algorithm runs, by it or by anything else, unless the algorithm says so. A compute refuses such
 * an overlap with WF_ERROR_INVALID_ARGUMENT and a message like "args.out[0] overlaps args.in[1]".
 * It cannot see the memory of a permutation's values, of a custom iterator, or of an operator.
 *
 * Maps and custom iterators run only on items that exist, but may run more than once on one. */
#ifndef WARPFOLD_ITERATORS_H
#define WARPFOLD_ITERATORS_H

#include <warpfold/operators.h>
#include <warpfold/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_iter wf_iter;

/* In or out. Slot: the address of the first item, in device, managed or pinned host memory. */
wf_status wf_iter_pointer_create(const wf_type* type, wf_iter** iter);

/* In or out. Slot: a wf_view*. Item i is the view's i-th in row-major order. */
wf_status wf_iter_view_create(const wf_type* type, wf_iter** iter);

/* In: first, first + 1, ... of an integer type, f32 or f64. Slot: the value `first`. */
wf_status wf_iter_counting_create(const wf_type* type, wf_iter** iter);

/* In: one value, again and again. Slot: that value. */
wf_status wf_iter_constant_create(const wf_type* type, wf_iter** iter);

/* The same, read when the kernel runs. Slot: the value's address on the device. */
wf_status wf_iter_device_constant_create(const wf_type* type, wf_iter** iter);

/* In: op(base[i]), of type `type`. Slot: the operator's state, if it has one.
 * A device function takes one operand. Among the built-ins WF_IDENTITY converts, and a binary one
 * folds the members of a struct or zip, in `type`: WF_TIMES over a zip of two is their product, as
 * numpy.multiply(a, b, dtype=type) is. */
wf_status wf_iter_transform_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                   wf_iter** iter);

/* Out: takes a value of type `type`, and writes op(value) to base[i]. Otherwise as above. */
wf_status wf_iter_transform_output_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                          wf_iter** iter);

/* In or out: a struct with C's layout, with one member from each part. No slot of its own. */
wf_status wf_iter_zip_create(const wf_iter* const* parts, uint32_t count, wf_iter** iter);

/* In or out: values[indices[i]], with indices of an integer type. No slot of its own. */
wf_status wf_iter_permutation_create(const wf_iter* values, const wf_iter* indices, wf_iter** iter);

/* In or out: base[n - 1 - i]. Slot: the int64_t value n. */
wf_status wf_iter_reverse_create(const wf_iter* base, wf_iter** iter);

/* Out: drops what is written. No slot. */
wf_status wf_iter_discard_create(const wf_type* type, wf_iter** iter);

/* In: a pseudo-random permutation of 0 to n - 1, of an integer type; not for cryptography.
 * Slot: the value uint64_t[2] {n, seed}. */
wf_status wf_iter_shuffle_create(const wf_type* type, wf_iter** iter);

/* PTX's cache operators for loads. */
typedef int32_t wf_cache_modifier;
enum {
  WF_LOAD_READ_ONLY = 0, /* ld.nc, as a plain pointer does */
  WF_LOAD_CACHE_ALL = 1, /* ld.ca */
  WF_LOAD_CACHE_L2 = 2,  /* ld.cg */
  WF_LOAD_STREAMING = 3, /* ld.cs */
  WF_LOAD_VOLATILE = 4   /* ld.cv */
};

/* A pointer whose loads carry a cache operator. */
wf_status wf_iter_cache_modified_create(const wf_type* type, wf_cache_modifier modifier,
                                        wf_iter** iter);

/* To reach item i, a kernel copies the state, advances the copy by i, and reads or writes through
 * it. The three operators are device functions without a state type of their own. */
typedef struct wf_custom_iter_desc {
  uint64_t struct_size;
  const wf_type* type;
  const wf_type* state;
  const wf_op* advance; /* void name(void* state, const int64_t* distance) */
  const wf_op* read;    /* void name(const void* state, void* item); null for an output */
  const wf_op* write;   /* void name(void* state, const void* item); null for an input */
} wf_custom_iter_desc;

/* Slot: the state at item 0. */
wf_status wf_iter_custom_create(const wf_custom_iter_desc* desc, wf_iter** iter);

/* The type of its items, which lasts as long as the iterator, and the length of its slot list.
 * Each of the results may be null. */
wf_status wf_iter_query(const wf_iter* iter, const wf_type** type, uint32_t* slot_count);

void wf_iter_cleanup(wf_iter* iter);

#ifdef __cplusplus
}
#endif

#endif
