// The formats of floats, and the modifiers that change how a result is rounded.
#pragma once

#include <cmath>

#include "instructions/lanewise.h"

namespace sim {

// A double holds any float exactly.
double decode_float(Type type, uint64_t bits);
// Rounds in the CPU's current mode. A NaN loses its payload unless the type is f64, as on a GPU.
uint64_t encode_float(Type type, double value);

inline constexpr int kNoRounding = -1;
// Takes `.rz`, `.rmi` and their like, and returns the mode of <cfenv>.
int take_rounding(Opcode& opcode, bool to_integer = false);
// Runs `handler` with the CPU in that mode.
Handler rounded(int mode, Handler handler);

// The modifiers that adjust the operands and the result of a float instruction.
class Finish {
 public:
  explicit Finish(Opcode& opcode);

  bool any() const { return flushes_ || saturates_ || rectifies_; }
  bool saturates() const { return saturates_; }
  Finish without_flush() const {
    Finish plain = *this;
    plain.flushes_ = false;
    return plain;
  }
  // `.ftz`: a subnormal becomes a zero of its sign.
  double flush(Type type, double value) const;
  uint64_t result(Type type, double value) const;

 private:
  bool flushes_;
  bool saturates_;  // to [0, 1]
  bool rectifies_;  // to 0 and above
};

}  // namespace sim
