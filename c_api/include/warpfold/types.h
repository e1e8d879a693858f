/* Type descriptors.
 *
 * Built-in types convert to one another by value, except that a complex number converts only to
 * another one or to bool. A struct or a zip converts to one with as many members, each member to
 * the one in its place. An opaque type stands for any opaque or struct type of its size and
 * alignment. Nothing else converts. */
#ifndef WARPFOLD_TYPES_H
#define WARPFOLD_TYPES_H

#include <warpfold/core.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WF_MAX_ITEM_SIZE = 1024, WF_MAX_STATE_SIZE = 16384, WF_MAX_ALIGNMENT = 64 };

typedef struct wf_type wf_type;

typedef int32_t wf_type_kind;
enum {
  WF_BOOL = 1, /* one byte; any value but 0 reads as true */
  WF_I8 = 2,
  WF_I16 = 3,
  WF_I32 = 4,
  WF_I64 = 5,
  WF_U8 = 6,
  WF_U16 = 7,
  WF_U32 = 8,
  WF_U64 = 9,
  WF_F16 = 10,
  WF_BF16 = 11,
  WF_F32 = 12,
  WF_F64 = 13,
  WF_COMPLEX64 = 14,  /* two f32, aligned to 8 */
  WF_COMPLEX128 = 15, /* two f64, aligned to 16 */
  WF_OPAQUE = 16,
  WF_STRUCT = 17,
  /* The 8-bit floats of the OCP standard, which ml_dtypes and PyTorch call float8_e4m3fn and
   * float8_e5m2. A value converts to them by way of f32, and is rounded to the nearest. One that is
   * too large becomes NaN in e4m3, whose greatest value is 448, and infinity in e5m2. */
  WF_F8E4M3 = 18,
  WF_F8E5M2 = 19
};

/* A static descriptor, or null if `kind` is WF_OPAQUE, WF_STRUCT or unknown. */
const wf_type* wf_type_builtin(wf_type_kind kind);

/* Bytes that only the caller's operators understand. `alignment` is a power of two up to
 * WF_MAX_ALIGNMENT, and divides `size`. A type may have up to WF_MAX_STATE_SIZE bytes; that of an
 * item or an accumulator, up to WF_MAX_ITEM_SIZE. */
wf_status wf_type_opaque_create(uint64_t size, uint64_t alignment, wf_type** type);

/* A struct with C's layout, whose members built-in operators can read and write. It holds at most
 * 256 types, nested ones included. */
wf_status wf_type_struct_create(const wf_type* const* members, uint32_t count, wf_type** type);

/* Each of the results may be null. */
wf_status wf_type_query(const wf_type* type, wf_type_kind* kind, uint64_t* size,
                        uint64_t* alignment);

/* Does nothing to a built-in. */
void wf_type_cleanup(wf_type* type);

#ifdef __cplusplus
}
#endif

#endif
