#include "ptx/symbols.h"

#include <algorithm>
#include <cstring>

#include "failure.h"
#include "instructions/opcode.h"

namespace sim {
namespace {

// Unknown bytes after each shared variable, so that an index just past its end is seen.
constexpr uint32_t kSharedGap = 128;

struct Declaration {
  std::string name;
  uint32_t item_size = 0;
  uint32_t alignment = 0;
  bool is_predicate = false;
  uint64_t count = 1;  // 0 for an array of unstated length

  uint32_t size() const { return item_size * count; }
};

Declaration read_declaration(Tokens& tokens) {
  Declaration declared;
  bool of_pointee = false;
  while (tokens.peek().starts_with('.')) {
    const std::string_view word = tokens.next().substr(1);
    if (word == "align") {
      const uint32_t alignment = tokens.integer();
      if (!of_pointee) declared.alignment = alignment;
    } else if (word == "ptr") {
      of_pointee = true;
    } else if (word == "v2" || word == "v4") {
      declared.count = word[1] - '0';
    } else if (const std::optional<Type> type = type_named(word)) {
      declared.item_size = std::max(type->bits * type->count / 8, 1U);
      declared.is_predicate = type->kind == Type::kPredicate;
    }
  }
  if (declared.item_size == 0) tokens.reject();
  declared.alignment = std::max(declared.alignment, declared.size());
  declared.name = tokens.next();
  while (tokens.accept("[")) {
    declared.count *= tokens.accept_literal().value_or(0);
    tokens.expect("]");
  }
  return declared;
}

uint32_t round_up(uint32_t value, uint32_t step) { return (value + step - 1) / step * step; }

}  // namespace

Symbols::Symbols(Program& program) : program_(program), scopes_(2) {
  const auto name = [&](std::string text, Operand operand) {
    scopes_[0][std::move(text)] = {.base = operand, .is_register = true};
  };
  const auto special = [](uint32_t slot) { return Operand{Bank::kSpecial, false, slot}; };
  // Launches have one dimension.
  for (const auto& [prefix, slot, beyond] : {std::tuple{"%tid", kThreadIndex, 0},
                                             {"%ntid", kBlockSize, 1},
                                             {"%ctaid", kBlockIndex, 0},
                                             {"%nctaid", kGridSize, 1}}) {
    name(fmt::format("{}.x", prefix), special(slot));
    for (const char axis : {'y', 'z'}) name(fmt::format("{}.{}", prefix, axis), constant(beyond));
  }
  for (const auto& [text, slot] : {std::pair{"%laneid", kLaneIndex},
                                   {"%warpid", kWarpIndex},
                                   {"%lanemask_eq", kLanesEqual},
                                   {"%lanemask_lt", kLanesBelow},
                                   {"%lanemask_le", kLanesUpTo},
                                   {"%lanemask_gt", kLanesAbove},
                                   {"%lanemask_ge", kLanesFrom},
                                   {"%dynamic_smem_size", kDynamicSharedSize}}) {
    name(text, special(slot));
  }
  name("WARP_SZ", constant(kLanes));
  name("_", {});
}

void Symbols::begin_module() { scopes_[1].clear(); }

const Symbol* Symbols::find(std::string_view name) const {
  const std::string key(name);
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->find(key); found != scope->end()) return &found->second;
  }
  return nullptr;
}

Function& Symbols::declare_function(std::string_view name, bool linked) {
  Symbol& symbol = scopes_[linked ? 0 : 1][std::string(name)];
  if (symbol.function == nullptr) {
    symbol.function = &program_.functions.emplace_back(Function{.name = std::string(name)});
    symbol.offset = reinterpret_cast<uint64_t>(symbol.function);
  }
  return *symbol.function;
}

// A literal, an address, or one byte of an address, as in `0xFF00(generic(name)+4)`.
uint64_t Symbols::initial_value(Tokens& tokens, uint32_t bits) const {
  if (const std::optional<uint64_t> literal = tokens.accept_literal(bits)) {
    if (!tokens.accept("(")) return *literal;
    const uint64_t whole = initial_value(tokens, bits);
    tokens.expect(")");
    return (whole & *literal) >> std::countr_zero(*literal);
  }
  const bool generic = tokens.accept("generic");
  if (generic) tokens.expect("(");
  const Symbol* symbol = find(tokens.peek());
  if (symbol == nullptr) tokens.reject();
  tokens.next();
  if (generic) tokens.expect(")");
  return symbol->offset + (tokens.accept("+") ? tokens.integer() : 0);
}

void Symbols::declare_global(Tokens& tokens, bool linked) {
  const bool writable = tokens.next() != ".const";
  const Declaration declared = read_declaration(tokens);
  std::string bytes;
  if (tokens.accept("=")) {
    while (tokens.peek() != ";") {
      if (tokens.accept("{") || tokens.accept("}") || tokens.accept(",")) continue;
      const uint64_t value = initial_value(tokens, declared.item_size * 8);
      bytes.append(reinterpret_cast<const char*>(&value), std::min(declared.item_size, 8U));
    }
  }
  // Another module may have declared it already.
  Symbol& symbol = (linked ? scopes_[0] : scopes_.back())[declared.name];
  if (const size_t size = std::max<size_t>(declared.size(), bytes.size()); size > symbol.size) {
    const Allocation& memory = program_.variables.emplace_back(size, writable);
    std::memset(memory.data(), 0, size);
    symbol = {.offset = memory.address(), .size = static_cast<uint32_t>(size)};
  }
  bytes.copy(reinterpret_cast<char*>(symbol.offset), bytes.size());
}

void Symbols::declare_shared(Tokens& tokens) {
  const Declaration declared = read_declaration(tokens);
  Symbol& symbol = scopes_.back()[declared.name];
  if (declared.count == 0) {
    symbol = {.base = Operand{Bank::kSpecial, false, kDynamicSharedBase}};
    return;
  }
  const uint32_t offset =
      round_up(std::max(program_.dynamic_shared_offset, kSharedGap), declared.alignment);
  program_.shared_variables.push_back({offset, declared.size()});
  program_.dynamic_shared_offset = round_up(offset + declared.size(), kSharedGap) + kSharedGap;
  symbol = {.offset = offset, .size = declared.size()};
}

void Symbols::declare_registers(Tokens& tokens, Function& function) {
  const Declaration declared = read_declaration(tokens);
  if (declared.count != 1) tokens.reject();
  const auto add = [&](std::string name) {
    scopes_.back()[std::move(name)] = {
        .base = Operand{.slot = function.slots}, .size = declared.item_size, .is_register = true};
    if (declared.is_predicate) function.predicate_slots.push_back(function.slots);
    function.slots += declared.item_size == 16 ? 2 : 1;
  };
  for (std::string name = declared.name;; name = tokens.next()) {
    if (tokens.accept("<")) {
      for (uint64_t i = 0, count = tokens.integer(); i < count; ++i) add(name + std::to_string(i));
      tokens.expect(">");
    } else {
      add(name);
    }
    if (!tokens.accept(",")) return;
  }
}

Extent Symbols::place(Tokens& tokens, Operand base, uint32_t& used) {
  const Declaration declared = read_declaration(tokens);
  const Extent extent{round_up(used, declared.alignment), declared.size()};
  used = extent.offset + extent.size;
  scopes_.back()[declared.name] = {.base = base, .offset = extent.offset, .size = extent.size};
  return extent;
}

Extent Symbols::declare_in_frame(Tokens& tokens, Function& function) {
  if (tokens.peek() == ".reg") tokens.reject();
  return place(tokens, {.slot = kFrameBase}, function.frame_bytes);
}

Extent Symbols::declare_kernel_parameter(Tokens& tokens, Function& kernel) {
  return place(tokens, {Bank::kSpecial, false, kParameterBase}, kernel.parameter_bytes);
}

Operand Symbols::constant(uint64_t bits) {
  const auto [entry, is_new] = constants_.emplace(bits, program_.constants.size());
  if (is_new) program_.constants.emplace_back().fill(bits);
  return {Bank::kConstant, false, entry->second};
}

}  // namespace sim
