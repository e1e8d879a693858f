/* Operators: built-ins, and the caller's own device functions.
 *
 * A device function takes one pointer for each operand, and the result never aliases one:
 *
 *   extern "C" __device__ void name([void* state,] const void* a, [const void* b,] void* out);
 *
 * The state is there if the operator has a state type. It is given at compute, and is read-only.
 * Operator code is trusted, as any native code is. Only C++ source has its signature checked. */
#ifndef WARPFOLD_OPERATORS_H
#define WARPFOLD_OPERATORS_H

#include <warpfold/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wf_op wf_op;

/* Built-ins follow NumPy. Integers wrap; floats of 8 and 16 bits are computed in f32. */
typedef int32_t wf_op_kind;
enum {
  WF_PLUS = 1,
  WF_TIMES = 2,
  WF_MIN = 3, /* NaN propagates; complex numbers compare by real, then by imaginary part */
  WF_MAX = 4,
  WF_LOGICAL_AND = 5,
  WF_LOGICAL_OR = 6,
  WF_LOGICAL_XOR = 7,
  WF_BIT_AND = 8, /* the bitwise operators take integers and bool */
  WF_BIT_OR = 9,
  WF_BIT_XOR = 10,
  WF_IDENTITY = 11, /* only as a transform: converts */

  /* Only as a reduction; reduce.h gives their outputs. */
  WF_ARGMIN = 12,
  WF_ARGMAX = 13,
  WF_MINMAX = 14,
  WF_COUNT = 15, /* of the items that are not zero */
  /* A sum whose bits depend only on which items are summed: not on their order, the other lines,
   * the layout, the policy or the GPU. It serves scans too. For floats it keeps at least 46 bits
   * below the largest item of an f32 sum, or 87 of an f64 one, for up to 2^34 items. A zero sum is
   * +0.0. For other types it is WF_PLUS. */
  WF_ORDER_FREE_PLUS = 16,
  WF_ALL = WF_LOGICAL_AND,
  WF_ANY = WF_LOGICAL_OR
};

typedef int32_t wf_code_format;
enum {
  WF_CODE_LTOIR = 1,  /* raw, or inside a fatbin or an object file from nvcc -dlto */
  WF_CODE_SOURCE = 2, /* C++20; may include <cuda/...>, <cub/...>, <cuda_fp16.h>, <cuda_bf16.h> */
  WF_CODE_PTX = 3     /* works, but is not inlined */
};

enum { WF_MAX_MODULE_SIZE = 256 << 20, WF_MAX_MODULES = 256, WF_MAX_NAME_LENGTH = 4096 };

typedef struct wf_module {
  uint64_t struct_size;
  const void* code;
  uint64_t size; /* 0 for source or PTX that ends in a NUL */
  wf_code_format format;
  uint32_t reserved;
} wf_module;

enum {
  /* Operands may be swapped and items taken in any order, which is faster on some layouts. */
  WF_OP_COMMUTATIVE = 1
};

typedef struct wf_op_desc {
  uint64_t struct_size;
  const char* name; /* one that a CUDA C++ function could have, not starting with "wf_role" */
  const void* code; /* the module that defines it; these three are as in wf_module */
  uint64_t size;
  wf_code_format format;
  uint32_t flags;                  /* WF_OP_* */
  const wf_type* state;            /* null if it has none */
  const wf_module* const* modules; /* further code that it calls */
  uint64_t module_count;
} wf_op_desc;

/* A static operator, or null if `kind` is unknown. */
const wf_op* wf_op_builtin(wf_op_kind kind);

/* Compiles nothing: errors in the code come from the build that uses it. Within a plan, identical
 * modules are linked once, and different ones that define one name are an error. */
wf_status wf_op_create(const wf_op_desc* desc, wf_op** op);

/* Does nothing to a built-in. */
void wf_op_cleanup(wf_op* op);

#ifdef __cplusplus
}
#endif

#endif
