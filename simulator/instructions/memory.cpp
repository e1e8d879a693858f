// Loads, stores and atomics. Each takes effect at once and for all threads, so fences do nothing.
#include <algorithm>
#include <cstring>

#include "instructions/floats.h"
#include "machine/block.h"

namespace sim {
namespace {

using U64 = uint64_t;

// The modifiers that all accesses share.
struct Form {
  Type type;
  Space space;
  bool ordered;  // volatile or atomic in the sense of C++: it may poll, and it does not race

  explicit Form(Opcode& opcode) : type(opcode.take_type()) {
    const std::string_view name =
        opcode.take_any({"global", "const", "shared", "shared::cta", "local", "param",
                         "param::entry", "param::func"});
    space = name == "global" || name == "const" ? Space::kGlobal
            : name.starts_with("shared")        ? Space::kShared
            : name == "local"                   ? Space::kLocal
                                                : Space::kGeneric;
    ordered = !opcode.take_any({"volatile", "relaxed", "acquire", "release", "acq_rel"}).empty();
    // Scopes, cache hints, and the length of a vector, which its operand shows.
    while (!opcode
                .take_any({"weak",
                           "cta",
                           "cluster",
                           "gpu",
                           "sys",
                           "nc",
                           "ca",
                           "cg",
                           "cs",
                           "lu",
                           "cv",
                           "wb",
                           "wt",
                           "L1::evict_first",
                           "L1::evict_last",
                           "L1::no_allocate",
                           "L2::64B",
                           "L2::128B",
                           "L2::256B",
                           "v2",
                           "v4",
                           "v8"})
                .empty()) {
    }
  }

  // A b128 is two registers, and an f16x2 one.
  uint32_t register_bytes() const { return std::min(type.bits * type.count, 64U) / 8; }
};

template <class Make>
Handler with_word(const Form& form, Make make) {
  const uint32_t bytes = form.register_bytes();
  return bytes == 1   ? make(uint8_t{})
         : bytes == 2 ? make(uint16_t{})
         : bytes == 4 ? make(uint32_t{})
                      : make(U64{});
}

// Calls `visit` with each register of a vector, and where each lane's part of it is in memory.
template <class Word, class Visit>
void for_parts(Warp& warp, const Instruction& instruction, Mask mask, Access access,
               const Form& form, std::span<const Operand> parts, Visit visit) {
  const Register& base = warp.at(instruction.in[0]);
  std::array<char*, kLanes> places;
  warp.locate(access, form.ordered, form.space, base, instruction.offset,
              sizeof(Word) * parts.size(), mask, places);
  for (size_t i = 0; i < parts.size(); ++i) {
    Register& part = warp.at(parts[i]);
    for_lanes(mask, [&](int lane) { visit(part[lane], places[lane] + i * sizeof(Word)); });
  }
}

Handler load(Statement& statement) {
  const Form form(statement.opcode);
  statement.bind(statement.parts_of(0), 1);
  const U64 sign = Extend(form.type).sign;
  return with_word(form, [&]<class Word>(Word) -> Handler {
    return [=](Warp& warp, const Instruction& instruction, Mask mask) {
      if (form.ordered) warp.note_poll(warp.at(instruction.in[0])[std::countr_zero(mask)]);
      for_parts<Word>(warp, instruction, mask, Access::kRead, form, instruction.out,
                      [sign](U64& value, const char* place) {
                        Word word;
                        std::memcpy(&word, place, sizeof word);
                        value = (word ^ sign) - sign;
                      });
    };
  });
}

Handler store(Statement& statement) {
  if (statement.opcode.take("shared::cluster")) return store_in_cluster(statement);
  const Form form(statement.opcode);
  statement.bind(0, 1 + statement.parts_of(1));
  return with_word(form, [&]<class Word>(Word) -> Handler {
    return [=](Warp& warp, const Instruction& instruction, Mask mask) {
      if (form.space == Space::kGlobal || form.ordered) warp.block().note_progress();
      for_parts<Word>(warp, instruction, mask, Access::kWrite, form,
                      std::span(instruction.in).subspan(1), [](U64 value, char* place) {
                        const Word word = value;
                        std::memcpy(place, &word, sizeof word);
                      });
    };
  });
}

// The new value in memory, from the old one and the instruction's one or two operands.
using Update = std::function<U64(U64 old, U64 a, U64 b)>;

Update take_update(Opcode& opcode, const Form& form) {
  const Type type = form.type;
  if (type.kind == Type::kFloat && opcode.take("add")) {
    opcode.take("noftz");
    // In global memory, and only there, an f32 atomic flushes subnormals.
    Opcode modifiers(type.bits == 32 && form.space != Space::kShared ? "add.ftz" : "add");
    return [type, finish = Finish(modifiers)](U64 old, U64 a, U64) {
      U64 bits = 0;
      for (uint32_t at = 0; at < type.bits * type.count; at += type.bits) {
        bits |= finish.result(type, finish.flush(type, decode_float(type, old >> at)) +
                                        finish.flush(type, decode_float(type, a >> at)))
                << at;
      }
      return bits;
    };
  }
  if (type.kind == Type::kFloat || type.count != 1) opcode.reject();
  const U64 sign = Extend(type).sign;
  if (opcode.take("add")) return [](U64 old, U64 a, U64) { return old + a; };
  if (opcode.take("and")) return [](U64 old, U64 a, U64) { return old & a; };
  if (opcode.take("or")) return [](U64 old, U64 a, U64) { return old | a; };
  if (opcode.take("xor")) return [](U64 old, U64 a, U64) { return old ^ a; };
  if (opcode.take("exch")) return [](U64, U64 a, U64) { return a; };
  if (opcode.take("cas")) return [](U64 old, U64 a, U64 b) { return old == a ? b : old; };
  if (opcode.take("inc")) return [](U64 old, U64 a, U64) { return old >= a ? 0 : old + 1; };
  if (opcode.take("dec")) return [](U64 old, U64 a, U64) { return old - 1 >= a ? a : old - 1; };
  if (opcode.take("min"))
    return [sign](U64 old, U64 a, U64) { return (a ^ sign) < (old ^ sign) ? a : old; };
  if (opcode.take("max"))
    return [sign](U64 old, U64 a, U64) { return (a ^ sign) > (old ^ sign) ? a : old; };
  opcode.reject();
}

// `atom` gives the old value, and `red` does not.
Handler atomic(Statement& statement) {
  const Form form(statement.opcode);
  const Update update = take_update(statement.opcode, form);
  const size_t results = statement.opcode.family() == "atom" ? 1 : 0;
  statement.bind(results, statement.operands.size() - results);
  return [=, bytes = form.register_bytes()](Warp& warp, const Instruction& instruction, Mask mask) {
    const Register& base = warp.at(instruction.in[0]);
    const U64 first_address = base[std::countr_zero(mask)];
    std::array<char*, kLanes> places;
    warp.locate(Access::kAtomic, true, form.space, base, instruction.offset, bytes, mask, places);
    const Register &a = warp.at(instruction.in[1]), &b = warp.at(instruction.in.back());
    Register& out = warp.at(results > 0 ? instruction.out[0] : Operand{});
    const U64 used = low_bits(8 * bytes);
    bool changed = false;
    // No order of the lanes is promised, so it is not the one that a kernel might count on.
    for (Mask rest = mask; rest != 0;) {
      const int lane = kLanes - 1 - std::countl_zero(rest);
      rest ^= Mask{1} << lane;
      U64 old = 0;
      std::memcpy(&old, places[lane], bytes);
      const U64 fresh = update(old, a[lane] & used, b[lane] & used) & used;
      std::memcpy(places[lane], &fresh, bytes);
      changed |= fresh != old;
      out[lane] = old;
    }
    if (changed) {
      warp.block().note_progress();
    } else if (results > 0) {
      warp.note_poll(first_address);
    }
  };
}

Handler no_effect(Statement& statement) {
  while (!statement.opcode
              .take_any({"sc", "acq_rel", "acquire", "release", "cta", "cluster", "gpu", "gl",
                         "sys", "global", "L1", "L2", "L2::evict_last", "L2::evict_normal"})
              .empty()) {
  }
  return [](Warp&, const Instruction&, Mask) {};
}

}  // namespace

std::span<const Family> memory_families() {
  static constexpr Family kTable[] = {
      {"ld", load, Flow::kAccess},     {"ldu", load, Flow::kAccess},   {"st", store, Flow::kAccess},
      {"atom", atomic, Flow::kAccess}, {"red", atomic, Flow::kAccess}, {"fence", no_effect},
      {"membar", no_effect},           {"prefetch", no_effect}};
  return kTable;
}

}  // namespace sim
