#pragma once

#include <cstring>
#include <string_view>
#include <vector>

namespace wf {

// Files embedded by cmake/Embed.cmake: a digest, then each name and text, all ending in a NUL, then
// an empty name.
class Bundle {
 public:
  explicit Bundle(const char* start) : start_(start) {}

  std::string_view digest() const { return start_; }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const char* name = after(start_); *name != '\0'; name = after(after(name))) {
      visit(name, after(name));
    }
  }

  // Null if there is no such file.
  const char* find(std::string_view wanted) const {
    const char* found = nullptr;
    for_each([&](const char* name, const char* text) {
      if (name == wanted) found = text;
    });
    return found;
  }

 private:
  static const char* after(const char* text) { return text + std::strlen(text) + 1; }

  const char* start_;
};

}  // namespace wf
