// Reads what a kernel needs from its cubin, which takes no GPU. The size of a grid follows from it,
// and with that the order in which floats are summed.
#pragma once

#include <cstdint>
#include <string_view>

namespace wf {

struct Resources {
  uint32_t registers;
  uint32_t shared_bytes;  // that the kernel declares, without what the system reserves
  uint32_t stack_bytes;
};

// Of a cubin that nvJitLink has made for `arch`. It fails where it would have to guess.
Resources resources_in(std::string_view cubin, std::string_view kernel, uint32_t arch);

}  // namespace wf
