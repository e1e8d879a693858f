// The demo's operator. nvcc compiles it to LTO-IR, which Warpfold inlines into its kernel.
#include "bounds.h"

extern "C" __device__ void enclose(const Bounds* a, const Bounds* b, Bounds* out) {
  *out = {fminf(a->left, b->left), fminf(a->bottom, b->bottom), fmaxf(a->right, b->right),
          fmaxf(a->top, b->top)};
}
