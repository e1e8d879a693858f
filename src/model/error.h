#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace wf {

// The values of wf_status.
enum class Status : int32_t {
  kInvalidArgument = 1,
  kTypeMismatch,
  kLimitExceeded,
  kUnsupported,
  kTempTooSmall,
  kCompile,
  kLink,
  kNoCompiler,
  kNoDevice,
  kWrongArch,
  kCuda,
  kOutOfMemory,
  kInternal,
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Status status() const { return status_; }

 private:
  Status status_;
};

template <class... Args>
[[noreturn, gnu::cold]] void fail(Status status, fmt::format_string<Args...> text, Args&&... args) {
  throw Error(status, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
[[noreturn, gnu::cold]] void invalid(fmt::format_string<Args...> text, Args&&... args) {
  fail(Status::kInvalidArgument, text, std::forward<Args>(args)...);
}

// For a message that quotes the caller's input, which can be of any length.
inline std::string excerpt(std::string_view text, size_t most = 64) {
  if (text.size() <= most) return std::string(text);
  return fmt::format("{}...{}", text.substr(0, most / 2), text.substr(text.size() - most / 2));
}

template <class T>
T* required(T* pointer, std::string_view name) {
  if (pointer == nullptr) invalid("{} is null", name);
  return pointer;
}

}  // namespace wf
