// From a parsed statement to an instruction that runs.
//
// Each family of opcodes, such as `ld` or `add`, has a decoder. It takes the modifiers that it
// knows from the opcode, and returns a handler. A modifier that is left over makes the instruction
// unknown, so none is ever ignored by accident. To add a family, write its decoder beside its
// relatives, and list it in that file's table.
#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "ptx/program.h"

namespace sim {

struct Type {
  enum Kind { kBits, kUnsigned, kSigned, kFloat, kPredicate };

  Kind kind;
  uint32_t bits;
  uint32_t mantissa_bits = 0;  // of a float, without the leading one
  uint32_t count = 1;          // 2 for f16x2
};

std::optional<Type> type_named(std::string_view name);

class Opcode {
 public:
  explicit Opcode(std::string_view text);

  std::string_view family() const { return family_; }
  bool is_float() const { return !types_.empty() && types_.back().kind == Type::kFloat; }

  // Each of these removes what it finds.
  bool take(std::string_view modifier);
  // Empty if there is none of them.
  std::string_view take_any(std::initializer_list<std::string_view> modifiers);
  Type take_type();

  bool all_taken() const { return modifiers_.empty() && types_.empty(); }
  [[noreturn]] void reject() const;

 private:
  std::string_view text_, family_;
  std::vector<std::string_view> modifiers_;
  std::vector<Type> types_;
};

// Variables in the caller's frame.
struct CallSite {
  std::vector<Extent> arguments, results;
};

struct Statement {
  Opcode opcode;
  std::vector<std::vector<Operand>> operands;  // each with the parts of its vector
  CallSite call;
  Instruction instruction;
  // The instruction has the offset of the first address, and this is that of the second.
  uint32_t addresses = 0;
  uint64_t second_offset = 0;

  // Fills the instruction's operands, and rejects it unless they are as many as given. If there are
  // `results`, they are the first operand.
  void bind(size_t results, size_t sources);
  size_t parts_of(size_t operand) const {
    return operand < operands.size() ? operands[operand].size() : 0;
  }
};

struct Family {
  std::string_view name;
  Handler (*decode)(Statement&);
  Flow flow = Flow::kAny;
};

// A float family is tried first for an opcode whose last type is a float.
std::span<const Family> integer_families();
std::span<const Family> bit_families();
std::span<const Family> float_families();
std::span<const Family> comparison_families();
std::span<const Family> move_families();
std::span<const Family> memory_families();
std::span<const Family> control_families();
std::span<const Family> collective_families();
std::span<const Family> transfer_families();

// The forms of `st` and `barrier` that reach across a cluster.
Handler store_in_cluster(Statement& statement);
Handler cluster_barrier(Statement& statement);

Instruction decode(Statement statement);

}  // namespace sim
