#include "ptx/tokens.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include "failure.h"

namespace sim {
namespace {

bool in_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$' ||
         letter == '%' || letter == '.';
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Of the white space or comment that begins `text`, or 0.
size_t gap_length(std::string_view text) {
  if (text.starts_with("//")) return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
  return std::min(text.find_first_not_of(" \t\r\n"), text.size());
}

size_t token_length(std::string_view text) {
  if (text.empty()) return 0;
  if (text[0] == '"') return std::min(text.find('"', 1), text.size() - 1) + 1;
  size_t length = 0;
  while (length < text.size()) {
    if (text.substr(length).starts_with("::")) {
      length += 2;
    } else if (in_word(text[length])) {
      ++length;
    } else {
      break;
    }
  }
  return std::max<size_t>(length, 1);
}

}  // namespace

void Tokens::advance() {
  while (const size_t gap = gap_length(rest_)) {
    line_ += std::count(rest_.begin(), rest_.begin() + gap, '\n');
    rest_.remove_prefix(gap);
  }
  token_ = rest_.substr(0, token_length(rest_));
  rest_.remove_prefix(token_.size());
}

std::string_view Tokens::next() {
  if (token_.empty()) reject();
  const std::string_view token = token_;
  advance();
  return token;
}

bool Tokens::accept(std::string_view token) {
  if (token_ != token) return false;
  advance();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) reject();
}

void Tokens::skip_past(std::string_view token) {
  while (!accept(token)) next();
}

void Tokens::skip_line() {
  rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
  advance();
}

std::optional<uint64_t> Tokens::accept_literal(uint32_t float_bits) {
  const bool negative = accept("-");
  if (token_.empty() || !is_digit(token_[0])) return std::nullopt;
  const std::string text(next());
  const int prefix = text[0] == '0' ? std::tolower(text[1]) : 0;
  if (prefix == 'f' || prefix == 'd') {
    const uint64_t sign = uint64_t{negative} << (prefix == 'f' ? 31 : 63);
    return std::strtoull(&text[2], nullptr, 16) ^ sign;
  }
  if (text.find('.') != std::string::npos) {
    const double value = std::strtod(text.c_str(), nullptr) * (negative ? -1 : 1);
    return float_bits == 32 ? std::bit_cast<uint32_t>(static_cast<float>(value))
                            : std::bit_cast<uint64_t>(value);
  }
  const uint64_t value =
      prefix == 'b' ? std::strtoull(&text[2], nullptr, 2) : std::strtoull(text.c_str(), nullptr, 0);
  return negative ? -value : value;
}

uint64_t Tokens::integer() {
  const std::optional<uint64_t> value = accept_literal();
  if (!value) reject();
  return *value;
}

void Tokens::reject() const {
  fail(CUDA_ERROR_INVALID_PTX, "the simulator does not know \"{}\"", token_.substr(0, 200));
}

}  // namespace sim
