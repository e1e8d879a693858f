#include "instructions/system_calls.h"

#include <fmt/printf.h>

#include <algorithm>
#include <cstring>

namespace sim {
namespace {

class Caller {
 public:
  Caller(Warp& warp, const CallSite& site, int lane) : warp_(warp), site_(site), lane_(lane) {}

  uint64_t argument(size_t index) const {
    const Extent extent = site_.arguments.at(index);
    uint64_t value = 0;
    std::memcpy(&value, warp_.variable(extent, lane_), std::min(extent.size, 8U));
    return value;
  }

  void give(int32_t result) const {
    for (const Extent& extent : site_.results)
      std::memcpy(warp_.variable(extent, lane_), &result, sizeof result);
  }

  // Reads at the next aligned address, and moves past it.
  template <class T>
  T take(uint64_t& address) const {
    address = (address + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    T value;
    std::memcpy(&value, warp_.locate(address - sizeof(T), sizeof(T), lane_), sizeof(T));
    return value;
  }

  std::string string_at(uint64_t address) const {
    std::string text;
    while (const char letter = take<char>(address)) text += letter;
    return text;
  }

 private:
  Warp& warp_;
  const CallSite& site_;
  int lane_;
};

// The values lie one after another, each at its own alignment.
void print(const Caller& caller) {
  const std::string format = caller.string_at(caller.argument(0));
  uint64_t values = caller.argument(1);
  std::string text;
  int32_t count = 0;
  for (size_t at = 0; at < format.size();) {
    const size_t end = format.find_first_of("%cdiouxXpeEfFgGaAs", at + 1);
    if (format[at] != '%' || end == std::string::npos || format[end] == '%') {
      text += format[at];
      at += format.compare(at, 2, "%%") == 0 ? 2 : 1;
      continue;
    }
    const std::string field = format.substr(at, end + 1 - at);
    if (field.back() == 's') {
      text += fmt::sprintf(field, caller.string_at(caller.take<uint64_t>(values)));
    } else if (field.back() == 'p') {
      text += fmt::sprintf(field, caller.take<void*>(values));
    } else if (std::strchr("eEfFgGaA", field.back()) != nullptr) {
      text += fmt::sprintf(field, caller.take<double>(values));
    } else if (field.find_first_of("lzjt") != std::string::npos) {
      text += fmt::sprintf(field, caller.take<int64_t>(values));
    } else {
      text += fmt::sprintf(field, caller.take<int32_t>(values));
    }
    ++count;
    at = end + 1;
  }
  fmt::print("{}", text);
  std::fflush(stdout);
  caller.give(count);
}

}  // namespace

void system_call(std::string_view name, Warp& warp, const CallSite& site, int lane) {
  const Caller caller(warp, site, lane);
  warp.blame(lane);
  if (name == "vprintf") return print(caller);
  if (name == "__assertfail") {
    fail(CUDA_ERROR_ASSERT, "the assertion `{}` fails at {}:{}",
         caller.string_at(caller.argument(0)), caller.string_at(caller.argument(1)),
         caller.argument(2));
  }
  fail(CUDA_ERROR_INVALID_PTX, "the simulator does not know the function {}", name);
}

}  // namespace sim
