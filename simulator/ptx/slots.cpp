// Register allocation by linear scan. PTX names thousands of registers, of which few are live.
#include <algorithm>
#include <numeric>
#include <queue>

#include "ptx/program.h"

namespace sim {
namespace {

class SlotSet {
 public:
  explicit SlotSet(uint32_t slots) : words_(slots / 64 + 1) {}

  void insert(uint32_t slot) { words_[slot / 64] |= uint64_t{1} << slot % 64; }
  void erase(uint32_t slot) { words_[slot / 64] &= ~(uint64_t{1} << slot % 64); }
  void merge(const SlotSet& other) {
    for (size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for (size_t i = 0; i < words_.size(); ++i) {
      for (uint64_t word = words_[i]; word != 0; word &= word - 1)
        visit(i * 64 + std::countr_zero(word));
    }
  }
  bool operator==(const SlotSet&) const = default;

 private:
  std::vector<uint64_t> words_;
};

struct BasicBlock {
  uint32_t first, last;
  SlotSet live_in, live_out;
};

template <class Code, class Visit>
void for_operands(Code& instruction, bool results, Visit visit) {
  const auto consider = [&](auto& operand) {
    if (operand.bank == Bank::kFrame && operand.slot >= kFixedSlots) visit(operand.slot);
  };
  for (auto& operand : results ? instruction.out : instruction.in) consider(operand);
  if (!results && instruction.guard) consider(*instruction.guard);
}

std::vector<BasicBlock> liveness(const Function& function) {
  const std::vector<Instruction>& code = function.code;
  std::vector<bool> begins(code.size() + 1);
  begins[0] = true;
  for (size_t at = 0; at < code.size(); ++at) {
    for (const uint32_t target : code[at].targets) begins[target] = true;
    if (!code[at].targets.empty() || !code[at].falls_through) begins[at + 1] = true;
  }
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> block_of(code.size());
  const SlotSet none(function.slots);
  for (uint32_t at = 0; at < code.size(); ++at) {
    if (begins[at]) blocks.push_back({at, at, none, none});
    blocks.back().last = at;
    block_of[at] = blocks.size() - 1;
  }

  for (bool changed = true; changed;) {
    changed = false;
    for (size_t i = blocks.size(); i-- > 0;) {
      BasicBlock& block = blocks[i];
      for (const uint32_t target : code[block.last].targets)
        block.live_out.merge(blocks[block_of[target]].live_in);
      if (code[block.last].falls_through) block.live_out.merge(blocks.at(i + 1).live_in);
      SlotSet live = block.live_out;
      for (uint32_t at = block.last + 1; at-- > block.first;) {
        // A guarded instruction may leave the old value.
        if (!code[at].guard) for_operands(code[at], true, [&](uint32_t slot) { live.erase(slot); });
        for_operands(code[at], false, [&](uint32_t slot) { live.insert(slot); });
      }
      changed |= live != block.live_in;
      block.live_in = std::move(live);
    }
  }
  return blocks;
}

}  // namespace

void share_slots(Function& function) {
  struct Interval {
    uint32_t first = UINT32_MAX, last = 0;
  };
  std::vector<Interval> intervals(function.slots);
  const auto live_at = [&](uint32_t at) {
    return [&intervals, at](uint32_t slot) {
      intervals[slot] = {std::min(intervals[slot].first, at), std::max(intervals[slot].last, at)};
    };
  };
  for (const BasicBlock& block : liveness(function)) {
    block.live_in.for_each(live_at(block.first));
    block.live_out.for_each(live_at(block.last));
    for (uint32_t at = block.first; at <= block.last; ++at) {
      for (const bool results : {false, true})
        for_operands(function.code[at], results, live_at(at));
    }
  }

  std::vector<uint32_t> order(function.slots);
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](uint32_t slot) { return intervals[slot].first == UINT32_MAX; });
  std::ranges::stable_sort(order, {}, [&](uint32_t slot) { return intervals[slot].first; });
  std::vector<uint32_t> shared(function.slots);
  using Tenancy = std::pair<uint32_t, uint32_t>;  // until which instruction, and of which slot
  // Predicates share only with each other: one of their lanes would overwrite another's value.
  std::array<std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>>, 2> pools;
  function.slots = kFixedSlots;
  for (const uint32_t slot : order) {
    auto& taken = pools[std::ranges::binary_search(function.predicate_slots, slot) ? 1 : 0];
    const bool vacant = !taken.empty() && taken.top().first < intervals[slot].first;
    shared[slot] = vacant ? taken.top().second : function.slots++;
    if (vacant) taken.pop();
    taken.emplace(intervals[slot].last, shared[slot]);
  }
  for (Instruction& instruction : function.code) {
    for (const bool results : {false, true})
      for_operands(instruction, results, [&](uint32_t& slot) { slot = shared[slot]; });
  }
}

}  // namespace sim
