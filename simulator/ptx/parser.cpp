// Reads modules, functions and statements. instructions/ says what each opcode does.
#include <algorithm>
#include <map>

#include "failure.h"
#include "instructions/opcode.h"
#include "ptx/symbols.h"

namespace sim {
namespace {

// The labels of one block in braces, and the branches in it that have yet to find theirs.
struct Labels {
  std::map<std::string_view, uint32_t> places;
  std::vector<std::tuple<std::string_view, uint32_t, uint32_t>> uses;  // instruction, target
};

class Parser {
 public:
  explicit Parser(Program& program)
      : program_(program), tokens_(program.source), symbols_(program) {}

  void parse() {
    try {
      while (!tokens_.peek().empty()) directive();
    } catch (const Failure& failure) {
      fail(failure.code, "{}, at PTX line {}: {}", failure.what(), line_,
           program_.text_of_line(line_));
    }
  }

 private:
  // Those that say nothing about what the code does.
  bool skip_remark() {
    const std::string_view word = tokens_.peek();
    if (word == ".loc" || word == ".file" || word == ".address_size") {
      tokens_.skip_line();
    } else if (word == ".pragma" || word == ".callprototype" || word == ".calltargets") {
      tokens_.skip_past(";");
    } else if (word == ".section") {
      tokens_.skip_past("}");
    } else {
      return tokens_.accept(";");
    }
    return true;
  }

  void directive() {
    line_ = tokens_.line();
    if (skip_remark()) return;
    const bool linked = tokens_.accept(".visible") || tokens_.accept(".extern") ||
                        tokens_.accept(".weak") || tokens_.accept(".common");
    const std::string_view word = tokens_.peek();
    if (word == ".version") {
      symbols_.begin_module();
      tokens_.skip_line();
    } else if (tokens_.accept(".target")) {
      const std::string digits(tokens_.peek().substr(3));
      program_.arch = std::max<uint32_t>(program_.arch, std::stoi(digits));
      tokens_.skip_line();
    } else if (word == ".global" || word == ".const") {
      symbols_.declare_global(tokens_, linked);
    } else if (word == ".shared") {
      symbols_.declare_shared(tokens_);
    } else if (word == ".entry" || word == ".func") {
      function(linked);
    } else {
      tokens_.reject();
    }
  }

  std::vector<Extent> parameters(Function& function) {
    std::vector<Extent> list;
    if (!tokens_.accept("(")) return list;
    while (!tokens_.accept(")")) {
      list.push_back(function.is_kernel ? symbols_.declare_kernel_parameter(tokens_, function)
                                        : symbols_.declare_in_frame(tokens_, function));
      tokens_.accept(",");
    }
    return list;
  }

  void function(bool linked) {
    Function read{.is_kernel = tokens_.next() == ".entry"};
    symbols_.open_scope();
    read.results = parameters(read);
    read.name = tokens_.next();
    Function& declared = symbols_.declare_function(read.name, linked);
    read.parameters = parameters(read);
    while (tokens_.peek() != "{" && tokens_.peek() != ";") {
      if (tokens_.peek() == ".pragma") {
        skip_remark();
      } else if (tokens_.next() == ".maxntid") {
        read.max_threads = tokens_.integer();
      }
    }
    if (tokens_.accept("{")) {
      function_ = &read;
      if (!block().uses.empty()) fail(CUDA_ERROR_INVALID_PTX, "a label of {} is lost", read.name);
      // Running off the end returns.
      emit({Opcode("ret")});
      share_slots(read);
      declared = std::move(read);
    }
    symbols_.close_scope();
  }

  // Reads past the closing brace. Returns the branches to labels outside the block.
  Labels block() {
    Labels labels;
    symbols_.open_scope();
    while (!tokens_.accept("}")) {
      line_ = tokens_.line();
      const std::string_view word = tokens_.peek();
      if (skip_remark()) continue;
      if (tokens_.accept("{")) {
        std::ranges::copy(block().uses, std::back_inserter(labels.uses));
      } else if (word == ".reg") {
        symbols_.declare_registers(tokens_, *function_);
      } else if (word == ".local" || word == ".param") {
        symbols_.declare_in_frame(tokens_, *function_);
      } else if (word == ".shared") {
        symbols_.declare_shared(tokens_);
      } else {
        statement(labels);
      }
    }
    symbols_.close_scope();
    std::erase_if(labels.uses, [&](const auto& use) {
      const auto& [name, instruction, target] = use;
      const auto place = labels.places.find(name);
      if (place == labels.places.end()) return false;
      function_->code[instruction].targets[target] = place->second;
      return true;
    });
    return labels;
  }

  void label(std::string_view name, Labels& labels) {
    labels.places[name] = function_->code.size();
    if (!tokens_.accept(".branchtargets")) return;
    std::vector<std::string_view>& table = jump_tables_[name] = {};
    do table.push_back(tokens_.next());
    while (tokens_.accept(","));
  }

  void statement(Labels& labels) {
    std::optional<Operand> guard;
    if (tokens_.accept("@")) guard = value(64).at(0);
    const std::string_view word = tokens_.next();
    if (tokens_.accept(":")) return label(word, labels);

    Statement read{Opcode(word)};
    read.instruction.guard = guard;
    std::vector<std::string_view> targets;
    if (word.starts_with("call")) {
      call_operands(read);
    } else {
      while (tokens_.peek() != ";") {
        if (word.starts_with("bra")) {
          targets.push_back(tokens_.next());
        } else if (word.starts_with("brx") && jump_tables_.contains(tokens_.peek())) {
          targets = jump_tables_[tokens_.next()];
        } else {
          read.operands.push_back(operand(read, word.ends_with("32") ? 32 : 64));
        }
        tokens_.accept(",");
      }
    }
    for (uint32_t i = 0; i < targets.size(); ++i)
      labels.uses.emplace_back(targets[i], function_->code.size(), i);
    read.instruction.targets.resize(targets.size());
    emit(std::move(read));
  }

  void emit(Statement statement) {
    statement.instruction.line = line_;
    function_->code.push_back(decode(std::move(statement)));
  }

  const Symbol& symbol() {
    const Symbol* found = symbols_.find(tokens_.peek());
    if (found == nullptr) tokens_.reject();
    tokens_.next();
    return *found;
  }

  uint64_t displacement() {
    return tokens_.accept("+") || tokens_.peek() == "-" ? tokens_.integer() : 0;
  }

  std::vector<Operand> value(uint32_t float_bits) {
    const bool negated = tokens_.accept("!");
    if (const auto literal = tokens_.accept_literal(float_bits))
      return {symbols_.constant(*literal)};
    const Symbol& named = symbol();
    Operand operand = named.base.value_or(Operand{});
    if (named.is_register) {
      operand.negated = negated;
      if (named.size == 16) return {operand, {.slot = operand.slot + 1}};
      return {operand};
    }
    const Operand offset = symbols_.constant(named.offset + displacement());
    if (!named.base) return {offset};
    // An address that varies is computed by an instruction of its own.
    const Operand sum{.slot = function_->slots++};
    emit({Opcode("add.u64"), {{sum}, {operand}, {offset}}});
    return {sum};
  }

  std::vector<Operand> operand(Statement& statement, uint32_t float_bits) {
    if (tokens_.accept("[")) {
      const std::optional<uint64_t> literal = tokens_.accept_literal();
      const Symbol named = literal ? Symbol{.offset = *literal} : symbol();
      (statement.addresses++ == 0 ? statement.instruction.offset : statement.second_offset) =
          named.offset + displacement();
      tokens_.expect("]");
      return {named.base ? *named.base : symbols_.constant(0)};
    }
    // A vector is `{a, b}`, and a pair of results `a|b`.
    const bool vector = tokens_.accept("{");
    std::vector<Operand> parts;
    do std::ranges::copy(value(float_bits), std::back_inserter(parts));
    while (tokens_.accept(vector ? "," : "|"));
    if (vector) tokens_.expect("}");
    return parts;
  }

  std::vector<Extent> call_variables() {
    std::vector<Extent> list;
    if (!tokens_.accept("(")) return list;
    while (!tokens_.accept(")")) {
      const Symbol* named = symbols_.find(tokens_.peek());
      if (named == nullptr || named->is_register) tokens_.reject();
      tokens_.next();
      list.push_back({static_cast<uint32_t>(named->offset), named->size});
      tokens_.accept(",");
    }
    tokens_.accept(",");
    return list;
  }

  // `(results), function, (arguments), prototype`, of which only the function must be there.
  void call_operands(Statement& statement) {
    statement.call.results = call_variables();
    statement.operands.push_back(value(64));
    tokens_.accept(",");
    statement.call.arguments = call_variables();
    tokens_.skip_past(";");
  }

  Program& program_;
  Tokens tokens_;
  Symbols symbols_;
  Function* function_ = nullptr;
  std::map<std::string_view, std::vector<std::string_view>> jump_tables_;
  uint32_t line_ = 0;  // where the statement began
};

}  // namespace

std::string_view Program::text_of_line(uint32_t line) const {
  std::string_view rest = source;
  for (; line > 1; --line) rest.remove_prefix(rest.find('\n') + 1);
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  return rest.substr(0, std::min<size_t>(rest.find('\n'), 200));
}

std::shared_ptr<const Program> parse_program(std::string source) {
  auto program = std::make_shared<Program>();
  program->source = std::move(source);
  Parser(*program).parse();
  return program;
}

}  // namespace sim
