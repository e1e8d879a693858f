#include "instructions/opcode.h"

#include <algorithm>
#include <map>

#include "failure.h"

namespace sim {
namespace {

const Family* find_family(std::span<const Family> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Family::name);
  return found != table.end() ? &*found : nullptr;
}

}  // namespace

std::optional<Type> type_named(std::string_view name) {
  using enum Type::Kind;
  static const auto* const types = new std::map<std::string_view, Type>{
      {"b8", {kBits, 8}},          {"b16", {kBits, 16}},
      {"b32", {kBits, 32}},        {"b64", {kBits, 64}},
      {"b128", {kBits, 64, 0, 2}}, {"pred", {kPredicate, 1}},
      {"u8", {kUnsigned, 8}},      {"u16", {kUnsigned, 16}},
      {"u32", {kUnsigned, 32}},    {"u64", {kUnsigned, 64}},
      {"s8", {kSigned, 8}},        {"s16", {kSigned, 16}},
      {"s32", {kSigned, 32}},      {"s64", {kSigned, 64}},
      {"f16", {kFloat, 16, 10}},   {"f16x2", {kFloat, 16, 10, 2}},
      {"bf16", {kFloat, 16, 7}},   {"bf16x2", {kFloat, 16, 7, 2}},
      {"f32", {kFloat, 32, 23}},   {"f64", {kFloat, 64, 52}}};
  const auto found = types->find(name);
  return found != types->end() ? std::optional(found->second) : std::nullopt;
}

Opcode::Opcode(std::string_view text) : text_(text), family_(text.substr(0, text.find('.'))) {
  for (text.remove_prefix(family_.size()); !text.empty();) {
    const std::string_view word = text.substr(1, text.find('.', 1) - 1);
    text.remove_prefix(word.size() + 1);
    if (const std::optional<Type> type = type_named(word)) {
      types_.push_back(*type);
    } else {
      modifiers_.push_back(word);
    }
  }
}

bool Opcode::take(std::string_view modifier) { return std::erase(modifiers_, modifier) != 0; }

std::string_view Opcode::take_any(std::initializer_list<std::string_view> modifiers) {
  for (const std::string_view modifier : modifiers) {
    if (take(modifier)) return modifier;
  }
  return {};
}

Type Opcode::take_type() {
  if (types_.empty()) reject();
  const Type type = types_.front();
  types_.erase(types_.begin());
  return type;
}

void Opcode::reject() const {
  fail(CUDA_ERROR_INVALID_PTX, "the simulator does not know the instruction {}", text_);
}

void Statement::bind(size_t results, size_t sources) {
  for (size_t i = 0; i < operands.size(); ++i) {
    std::ranges::copy(operands[i],
                      std::back_inserter(i == 0 && results > 0 ? instruction.out : instruction.in));
  }
  if (instruction.out.size() != results || instruction.in.size() != sources) opcode.reject();
}

Instruction decode(Statement statement) {
  const std::string_view name = statement.opcode.family();
  const Family* family =
      statement.opcode.is_float() ? find_family(float_families(), name) : nullptr;
  for (const auto table :
       {integer_families, bit_families, comparison_families, move_families, memory_families,
        control_families, collective_families, transfer_families}) {
    if (family == nullptr) family = find_family(table(), name);
  }
  if (family == nullptr) statement.opcode.reject();
  statement.instruction.flow = family->flow;
  statement.instruction.run = family->decode(statement);
  if (!statement.opcode.all_taken()) statement.opcode.reject();
  return std::move(statement.instruction);
}

}  // namespace sim
