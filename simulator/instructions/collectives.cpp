// What threads do together: the barrier of a block, and the exchanges within a warp.
#include <algorithm>

#include "instructions/lanewise.h"
#include "machine/block.h"

namespace sim {
namespace {

// Waits for the lanes in the mask, which is the last operand, and then calls `exchange`.
template <class Exchange>
Handler together(Statement& statement, size_t results, size_t sources, Exchange exchange) {
  if (!statement.opcode.take("sync")) statement.opcode.reject();
  statement.bind(results, sources);
  return [exchange](Warp& warp, const Instruction& instruction, Mask mask) {
    const Register& masks = warp.at(instruction.in.back());
    for (Mask ready = warp.gather(mask, masks); ready != 0;) {
      const Mask group = ready & masks[std::countr_zero(ready)];
      exchange(warp, instruction, group);
      ready &= ~group;
    }
  };
}

// A lane that takes no part has no value to give.
Handler shuffle(Statement& statement) {
  statement.opcode.take_type();
  const std::string_view name = statement.opcode.take_any({"up", "down", "bfly", "idx"});
  if (name.empty()) statement.opcode.reject();
  const auto exchange = [mode = name[0]](Warp& warp, const Instruction& instruction, Mask group) {
    const Register values = warp.at(instruction.in[0]);
    const Register &distances = warp.at(instruction.in[1]), &limits = warp.at(instruction.in[2]);
    Register& out = warp.at(instruction.out[0]);
    Mask within = 0;
    for_lanes(group, [&](int lane) {
      const int distance = distances[lane] & 31, segment = limits[lane] >> 8 & 31;
      const int first = lane & segment, limit = first | (limits[lane] & 31 & ~segment);
      const int wanted = mode == 'u'   ? lane - distance
                         : mode == 'd' ? lane + distance
                         : mode == 'b' ? lane ^ distance
                                       : first | (distance & ~segment);
      const bool valid = mode == 'u' ? wanted >= limit : wanted <= limit;
      const int source = valid ? wanted : lane;
      within |= Mask{valid} << lane;
      out[lane] = group >> source & 1 ? values[source] : kGarbage;
    });
    if (instruction.out.size() == 2) warp.set_predicate(instruction.out[1], group, within);
  };
  return together(statement, statement.parts_of(0), 4, exchange);
}

Handler vote(Statement& statement) {
  statement.opcode.take_type();
  const std::string_view mode = statement.opcode.take_any({"ballot", "all", "any", "uni"});
  return together(statement, 1, 2, [mode](Warp& warp, const Instruction& instruction, Mask group) {
    const Mask votes = warp.predicate(instruction.in[0]) & group;
    Register& out = warp.at(instruction.out[0]);
    if (mode == "ballot") return for_lanes(group, [&](int lane) { out[lane] = votes; });
    const bool holds = mode == "any" ? votes != 0 : votes == group || (mode == "uni" && votes == 0);
    warp.set_predicate(instruction.out[0], group, holds ? kAllLanes : 0);
  });
}

Handler match(Statement& statement) {
  const uint64_t used = low_bits(statement.opcode.take_type().bits);
  const bool all = statement.opcode.take_any({"any", "all"}) == "all";
  const auto exchange = [=](Warp& warp, const Instruction& instruction, Mask group) {
    const Register values = warp.at(instruction.in[0]);
    Register& out = warp.at(instruction.out[0]);
    for (Mask rest = group; rest != 0;) {
      const uint64_t value = values[std::countr_zero(rest)];
      Mask alike = 0;
      for_lanes(rest,
                [&](int lane) { alike |= Mask{((values[lane] ^ value) & used) == 0} << lane; });
      const Mask result = all && alike != group ? 0 : alike;
      for_lanes(alike, [&](int lane) { out[lane] = result; });
      if (instruction.out.size() == 2) warp.set_predicate(instruction.out[1], alike, result);
      rest &= ~alike;
    }
  };
  return together(statement, statement.parts_of(0), 2, exchange);
}

Handler reduce(Statement& statement) {
  if (statement.opcode.is_float()) statement.opcode.reject();
  const Extend extend(statement.opcode.take_type());
  const std::string_view name =
      statement.opcode.take_any({"add", "min", "max", "and", "or", "xor"});
  return together(statement, 1, 2, [=](Warp& warp, const Instruction& instruction, Mask group) {
    const Register& values = warp.at(instruction.in[0]);
    int64_t a = extend(values[std::countr_zero(group)]);
    for_lanes(group & (group - 1), [&](int lane) {
      const int64_t b = extend(values[lane]);
      a = name == "add"   ? a + b
          : name == "min" ? std::min(a, b)
          : name == "max" ? std::max(a, b)
          : name == "and" ? a & b
          : name == "or"  ? a | b
                          : a ^ b;
    });
    Register& out = warp.at(instruction.out[0]);
    for_lanes(group, [&](int lane) { out[lane] = a; });
  });
}

Handler active_mask(Statement& statement) {
  statement.opcode.take_type();
  statement.bind(1, 0);
  return [](Warp& warp, const Instruction& instruction, Mask mask) {
    Register& out = warp.at(instruction.out[0]);
    for_lanes(mask, [&](int lane) { out[lane] = mask; });
  };
}

// Only barriers of a whole block or within a warp, and none with a count of threads.
Handler barrier(Statement& statement) {
  Opcode& opcode = statement.opcode;
  if (opcode.take("cluster")) return cluster_barrier(statement);
  if (opcode.take("warp")) {
    return together(statement, 0, 1, [](Warp& warp, const Instruction&, Mask group) {
      warp.block().shared().synchronise_warp(warp.index(), group);
    });
  }
  opcode.take("cta");
  opcode.take("aligned");
  using enum Block::Tally;
  Block::Tally tally = kNothing;
  if (opcode.take("red")) {
    opcode.take_type();
    tally = opcode.take("popc") ? kCount : opcode.take_any({"and", "or"}) == "and" ? kAll : kAny;
    statement.bind(1, 2);
  } else {
    if (!opcode.take("sync")) opcode.reject();
    statement.bind(0, 1);
  }
  return [tally](Warp& warp, const Instruction& instruction, Mask mask) {
    const Mask votes = tally != kNothing ? warp.predicate(instruction.in[1]) & mask : 0;
    warp.wait_at_barrier(mask);
    warp.block().arrive(instruction, tally, std::popcount(mask), std::popcount(votes));
  };
}

}  // namespace

std::span<const Family> collective_families() {
  static constexpr Family kTable[] = {
      {"shfl", shuffle, Flow::kNone}, {"vote", vote, Flow::kNone},
      {"match", match, Flow::kNone},  {"redux", reduce, Flow::kNone},
      {"bar", barrier, Flow::kNone},  {"barrier", barrier, Flow::kNone},
      {"activemask", active_mask}};
  return kTable;
}

}  // namespace sim
