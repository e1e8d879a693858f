#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace wf {

struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  bool operator==(const Digest&) const = default;
  std::string hex() const { return fmt::format("{:016x}{:016x}", high, low); }
};

Digest digest_of(std::string_view bytes);

// Hashes a sequence of values. It allocates nothing for the first 1024 bytes.
class Hasher {
 public:
  template <class T>
  requires std::has_unique_object_representations_v<T> &&(!std::is_pointer_v<T>)&&(
      !std::is_convertible_v<T, std::string_view>)Hasher& add(const T& value) {
    // Unlike append, this lets the compiler copy a known number of bytes.
    const size_t end = buffer_.size();
    buffer_.resize(end + sizeof value);
    std::memcpy(buffer_.data() + end, &value, sizeof value);
    return *this;
  }

  Hasher& add(std::string_view text) {
    add(text.size());
    buffer_.append(text);
    return *this;
  }

  // A model value that may be absent.
  template <class T>
  Hasher& add_optional(const T* value) {
    return add(value != nullptr ? value->digest : Digest{});
  }

  Digest digest() const { return digest_of({buffer_.data(), buffer_.size()}); }

 private:
  fmt::basic_memory_buffer<char, 1024> buffer_;
};

}  // namespace wf
