// Writes to shared memory that take effect later: asynchronous copies, and stores within a cluster.
#include <cstring>

#include "instructions/lanewise.h"
#include "machine/cluster.h"

namespace sim {
namespace {

// A copy reads its source at once, and its bytes arrive at the thread's next wait. It counts as a
// write at both times, so that any access in between is a race, or reads undefined bytes.
Handler copy(Statement& statement) {
  Opcode& opcode = statement.opcode;
  if (!opcode.take("async")) opcode.reject();
  if (opcode.take("wait_all"))
    return [](Warp& warp, const Instruction&, Mask mask) { warp.finish_copies(mask); };
  opcode.take_any({"ca", "cg"});
  if (opcode.take_any({"shared", "shared::cta"}).empty() || !opcode.take("global")) opcode.reject();
  statement.bind(0, 3);
  return [from_offset = statement.second_offset](Warp& warp, const Instruction& instruction,
                                                 Mask mask) {
    const uint32_t bytes = warp.at(instruction.in[2])[0];
    const Register& to = warp.at(instruction.in[0]);
    std::array<char*, kLanes> sources, targets;
    warp.locate(Access::kRead, false, Space::kGlobal, warp.at(instruction.in[1]), from_offset,
                bytes, mask, sources);
    warp.locate(Access::kWrite, false, Space::kShared, to, instruction.offset, bytes, mask,
                targets);
    for_lanes(mask, [&](int lane) {
      Warp::Copy& copy =
          warp.copies.emplace_back(Warp::Copy{lane, to[lane] + instruction.offset, bytes});
      std::memcpy(copy.bytes.data(), sources[lane], bytes);
      warp.block().shared().define(copy.address, bytes, false);
    });
  };
}

Handler map_address(Statement& statement) {
  if (!statement.opcode.take("shared::cluster") || statement.opcode.take_type().bits != 32)
    statement.opcode.reject();
  return lanewise<uint32_t, uint32_t>(
      statement, [](uint32_t offset, uint32_t rank) { return (rank + 1) << kRankShift | offset; });
}

}  // namespace

Handler store_in_cluster(Statement& statement) {
  const uint32_t bytes = statement.opcode.take_type().bits / 8;
  statement.bind(0, 2);
  return [bytes](Warp& warp, const Instruction& instruction, Mask mask) {
    for_lanes(mask, [&](int lane) {
      warp.block().cluster().store(
          warp.at(instruction.in[0])[lane] + instruction.offset,
          {reinterpret_cast<const char*>(&warp.at(instruction.in[1])[lane]), bytes});
    });
  };
}

Handler cluster_barrier(Statement& statement) {
  Opcode& opcode = statement.opcode;
  opcode.take("aligned");
  opcode.take_any({"relaxed", "release", "acquire"});
  if (opcode.take("arrive"))
    return [](Warp& warp, const Instruction&, Mask mask) { warp.arrive_in_cluster(mask); };
  if (!opcode.take("wait")) opcode.reject();
  return [](Warp& warp, const Instruction&, Mask mask) { warp.wait_for_cluster(mask); };
}

std::span<const Family> transfer_families() {
  static constexpr Family kTable[] = {{"cp", copy, Flow::kAccess}, {"mapa", map_address}};
  return kTable;
}

}  // namespace sim
