// Declarations of registers and variables, and the scopes that hold their names.
#pragma once

#include <unordered_map>

#include "ptx/program.h"
#include "ptx/tokens.h"

namespace sim {

// A register, or else an address: `offset` added to the register, if it has one.
struct Symbol {
  std::optional<Operand> base;
  uint64_t offset = 0;
  uint32_t size = 0;             // in bytes
  bool is_register = false;      // One of 16 bytes takes two slots.
  Function* function = nullptr;  // The address of a function is that of its Function.
};

class Symbols {
 public:
  explicit Symbols(Program& program);

  // Forgets the names that were private to the last module.
  void begin_module();
  void open_scope() { scopes_.emplace_back(); }
  void close_scope() { scopes_.pop_back(); }
  const Symbol* find(std::string_view name) const;

  // `linked` is for a name that other modules see.
  Function& declare_function(std::string_view name, bool linked);
  // These read from the state space on, and stop after the declaration's last name or initialiser.
  void declare_global(Tokens& tokens, bool linked);
  void declare_shared(Tokens& tokens);
  void declare_registers(Tokens& tokens, Function& function);
  Extent declare_in_frame(Tokens& tokens, Function& function);
  Extent declare_kernel_parameter(Tokens& tokens, Function& kernel);

  // The operand that has `bits` in every lane.
  Operand constant(uint64_t bits);

 private:
  using Scope = std::unordered_map<std::string, Symbol>;

  Extent place(Tokens& tokens, Operand base, uint32_t& used);
  uint64_t initial_value(Tokens& tokens, uint32_t bits) const;

  Program& program_;
  // First the linked names, then those of the module, then those of each open block.
  std::vector<Scope> scopes_;
  std::unordered_map<uint64_t, uint32_t> constants_;
};

}  // namespace sim
