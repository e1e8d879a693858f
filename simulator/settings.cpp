#include "settings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "failure.h"

namespace sim {
namespace {

// The limits are those of the table of compute capabilities in NVIDIA's programming guide.
constexpr std::array kCards{Card{75, "T4", 40, 1024, 16, 64 << 10, 0},
                            Card{80, "A100", 108, 2048, 32, 164 << 10, 1024},
                            Card{86, "RTX 3090", 82, 1536, 16, 100 << 10, 1024},
                            Card{87, "Jetson AGX Orin", 16, 1536, 16, 164 << 10, 1024},
                            Card{89, "RTX 4090", 128, 1536, 24, 100 << 10, 1024},
                            Card{90, "H100", 132, 2048, 32, 228 << 10, 1024},
                            Card{100, "B200", 148, 2048, 32, 228 << 10, 1024},
                            Card{120, "RTX 5090", 170, 1536, 24, 100 << 10, 1024}};

// In lower case, without white space, and cut to a length that a message can repeat.
std::string setting(const char* name) {
  const char* value = secure_getenv(name);
  std::string text;
  for (const unsigned char letter : std::string_view(value != nullptr ? value : "").substr(0, 60)) {
    if (std::isspace(letter) == 0) text += static_cast<char>(std::tolower(letter));
  }
  return text;
}

std::optional<uint64_t> number_setting(const char* name, uint64_t least) {
  const std::string text = setting(name);
  if (text.empty()) return std::nullopt;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *end != '\0' || number < least) {
    fail(CUDA_ERROR_INVALID_VALUE, "{} is \"{}\", but must be a whole number from {} up", name,
         text, least);
  }
  return number;
}

std::optional<Order> order_setting() {
  const std::string text = setting("WARPFOLD_SIMULATE_ORDER");
  if (text.empty()) return std::nullopt;
  if (text == "ascending") return Order::kAscending;
  if (text == "descending") return Order::kDescending;
  if (text == "shuffled") return Order::kShuffled;
  fail(CUDA_ERROR_INVALID_VALUE,
       "WARPFOLD_SIMULATE_ORDER is \"{}\", but must be ascending, descending or shuffled", text);
}

Card find_card() {
  const std::string wanted = setting("WARPFOLD_SIMULATE");
  std::string known;
  for (Card one : kCards) {
    const std::string name = fmt::format("sm_{}", one.arch);
    known += " " + name;
    if (wanted != name && wanted != name.substr(3)) continue;
    const std::optional<uint64_t> fewer = number_setting("WARPFOLD_SIMULATE_SMS", kLeastResident);
    one.multiprocessors = std::min<uint64_t>(fewer.value_or(UINT32_MAX), one.multiprocessors);
    return one;
  }
  fail(CUDA_ERROR_NO_DEVICE, "WARPFOLD_SIMULATE is \"{}\", but must be one of{}", wanted, known);
}

}  // namespace

const Card& card() {
  static const Card chosen = find_card();
  return chosen;
}

bool has_memory_pools() { return number_setting("WARPFOLD_SIMULATE_POOLS", 0).value_or(1) != 0; }

int cuda_release() {
  return static_cast<int>(number_setting("WARPFOLD_SIMULATE_CUDA", 1000).value_or(CUDA_VERSION));
}

ScheduleSettings schedule_settings() {
  return {number_setting("WARPFOLD_SIMULATE_SEED", 0).value_or(0),
          number_setting("WARPFOLD_SIMULATE_BLOCKS", kLeastResident), order_setting()};
}

}  // namespace sim
