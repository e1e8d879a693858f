// Cuts PTX into words, strings and single marks. A word keeps its dots: `ld.global.u32`, `%tid.x`.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace sim {

class Tokens {
 public:
  explicit Tokens(std::string_view source) : rest_(source) { advance(); }

  // Empty at the end.
  std::string_view peek() const { return token_; }
  uint32_t line() const { return line_; }

  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_past(std::string_view token);
  void skip_line();

  // The bits of the literal that comes next, if one does. A float in decimal has `float_bits`.
  std::optional<uint64_t> accept_literal(uint32_t float_bits = 64);
  uint64_t integer();

  // Fails, naming the token that comes next.
  [[noreturn]] void reject() const;

 private:
  void advance();

  std::string_view rest_;
  std::string_view token_;
  uint32_t line_ = 1;
};

}  // namespace sim
