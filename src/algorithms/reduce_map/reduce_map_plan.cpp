#include "algorithms/reduce_map/reduce_map_plan.h"

#include <bit>

#include "algorithms/shared/checks.h"
#include "algorithms/shared/fold.h"
#include "desc/stages.h"
#include "plan/builder.h"
#include "wf/kernels/reduce_map/parameters.h"

namespace wf {
namespace {

// The rest of a block's 48 KiB is for items.
constexpr uint32_t kMostExchangeBytes = 40 << 10;

void check_paired(const void* part, const char* name, const void* owner, const char* owner_name) {
  if (part != nullptr && owner == nullptr)
    invalid("desc.{} is set, but desc.{} is null", name, owner_name);
}

void check_fields(const wf_reduce_map_desc& desc) {
  check_readable(*desc.in, "desc.in");
  check_segment_iterators(Domain{desc.domain}, desc.offsets, desc.ends);
  if (desc.out == nullptr && desc.line_out == nullptr)
    invalid("desc.out and desc.line_out are both null");
  check_paired(desc.out, "out", desc.map, "map");
  check_paired(desc.map, "map", desc.out, "out");
  check_paired(desc.map_type, "map_type", desc.map, "map");
  check_paired(desc.line_map, "line_map", desc.line_out, "line_out");
  check_paired(desc.line_map_type, "line_map_type", desc.line_map, "line_map");
  if (desc.per_line != nullptr) check_readable(*desc.per_line, "desc.per_line");
  if (desc.per_position == nullptr) return;
  check_readable(*desc.per_position, "desc.per_position");
  if (desc.domain == WF_DOMAIN_SEGMENTS)
    invalid("desc.per_position is set, but segments have no length in common");
}

Type default_accumulator(const Operator& op, const Type& item) {
  if (op.kind == OpKind::kCount) return Type::builtin(TypeKind::kI64);
  return op.is_logical() ? Type::builtin(TypeKind::kBool) : item.widened();
}

Type result_type(const Operator& op, const Type& accumulator) {
  if (op.kind == OpKind::kMinMax) return Type::structure({accumulator, accumulator});
  const bool indexed = op.kind == OpKind::kArgMin || op.kind == OpKind::kArgMax;
  return indexed ? Type::structure({accumulator, Type::builtin(TypeKind::kI64)}) : accumulator;
}

// The size of the widest item that the iterator moves in one access.
uint32_t widest_leaf(const Iterator* it) {
  if (it == nullptr) return 1;
  if (it->kind == IteratorKind::kPointer || it->kind == IteratorKind::kView) return it->type.size;
  uint32_t widest = 1;
  for (const Iterator::Ptr& child : it->children)
    widest = std::max(widest, widest_leaf(child.get()));
  return widest;
}

// A struct that a map is given, for the device and for the check of the map's signature.
class OperandStruct {
 public:
  OperandStruct& add(const char* name, const Type& type) {
    members_ += fmt::format("{} {}; ", type.device_name(), name);
    size_ = round_up(size_, type.alignment) + type.size;
    alignment_ = std::max(alignment_, type.alignment);
    return *this;
  }
  OperandStruct& add(const char* name, const Iterator* side) {
    return side != nullptr ? add(name, side->type) : *this;
  }

  std::string device_name() const { return fmt::format("struct {{ {}}}", members_); }
  uint32_t size() const { return round_up(size_, alignment_); }

 private:
  std::string members_;
  uint32_t size_ = 0;
  uint32_t alignment_ = 1;
};

class ReduceMapBuilder {
 public:
  ReduceMapBuilder(ReduceMapPlan& plan, const wf_reduce_map_desc& desc, const BuildOptions& options)
      : plan_(plan),
        desc_(desc),
        builder_(
            plan,
            std::array{"reduce_map/lines.cuh", "reduce_map/columns.cuh", "reduce_map/segments.cuh"}
                .at(desc.domain),
            options) {
    const Type i64 = Type::builtin(TypeKind::kI64);
    item_.add("item", desc.in->type).add("per_position", desc.per_position);
    item_.add("per_line", desc.per_line).add("position", i64).add("length", i64);
    line_.add("per_line", desc.per_line).add("length", i64);
  }

  void build() {
    add_iterators();
    for (uint32_t index = 0; index < desc_.stage_count; ++index) add_stage(index);
    add_line();
    add_kernels();
    nlohmann::json results;
    for (const Type& result : results_) results.push_back(result.name());
    builder_.finish({{"domain", domain_name(plan_.domain)},
                     {"input", desc_.in->type.name()},
                     {"results", results}});
  }

 private:
  void add_iterators() {
    using enum Composer::Use;
    builder_.iterator("PerPosition", desc_.per_position, kRead, "args.per_position",
                      plan_.per_position);
    builder_.iterator("PerLine", desc_.per_line, kRead, "args.per_line", plan_.per_line);
    builder_.iterator("Offsets", desc_.offsets, kRead, "args.offsets", plan_.offsets);
    builder_.iterator("Ends", desc_.ends, kRead, "args.ends", plan_.ends);
    builder_.composer.allow_in_place();
    const bool strided = plan_.domain == Domain::kAxes;
    if (desc_.out != nullptr) check_writable(*desc_.out, "desc.out");
    if (desc_.line_out != nullptr) check_writable(*desc_.line_out, "desc.line_out");
    builder_.iterator("In", desc_.in, strided ? kStridedRead : kRead, "args.in", plan_.in);
    builder_.iterator("Out", desc_.out, strided ? kStridedWrite : kWrite, "args.out", plan_.out);
    builder_.iterator("LineOut", desc_.line_out, kWrite, "args.line_out", plan_.line_out);
    plan_.counts_items = builder_.composer.counts_items();
  }

  // A map that sees the results so far, and writes a `type`.
  std::string mapping(const Operator& op, std::string_view name, const OperandStruct& operand,
                      const Type& type, SlotList& states) {
    if (!op.is_custom()) invalid("{} is {}, not a device function", name, op.name);
    check_item_size(type, fmt::format("the result of {}", name));
    const std::string call =
        results_.empty()
            ? builder_.composer.call(op, "a, out", states, {operand.size(), type.size})
            : builder_.composer.call(op, "a, b, out", states,
                                     {operand.size(), Type::structure(results_).size, type.size});
    return fmt::format("Mapping<{}, {}>", call, type.device_name());
  }

  void add_stage(uint32_t index) {
    const wf_stage stage = stage_of(desc_.stages, index);
    const std::string name = fmt::format("desc.stages[{}]", index);
    const Type& item = desc_.in->type;
    const Type accumulator = stage.accumulator != nullptr ? Type(*stage.accumulator)
                                                          : default_accumulator(*stage.op, item);
    const bool maps = stage.map != nullptr && stage.map->kind != OpKind::kIdentity;
    const Type result = result_type(*stage.op, accumulator);
    const Fold fold =
        compose_fold({maps ? accumulator : item, result, *stage.op, nullptr, &accumulator,
                      maps ? name + ".map" : "desc.in", "the result of " + name},
                     builder_.composer, plan_.stage_states);
    const std::string map =
        maps ? mapping(*stage.map, name + ".map", item_, accumulator, plan_.stage_states) : "void";
    results_.push_back(result);
    stages_ += fmt::format(", Stage<{}, {}, {}, {}>", index, fold.device_name, map,
                           member_name(Type::structure(results_).members.back()));
    plan_.accumulator_size = std::max(plan_.accumulator_size, fold.accumulator.size);
    slot_bytes_ += size_with_word(fold.accumulator.size, fold.accumulator.alignment);
    plan_.serves_empty_lines =
        fold.has_identity || desc_.line_out == nullptr || desc_.line_map != nullptr;
  }

  std::string last_map(const wf_op* op, const char* name, const OperandStruct& operand,
                       const wf_type* given, const wf_iter* out, const char* out_name,
                       SlotList& state) {
    if (op == nullptr) return "void";
    const Type type = given != nullptr ? Type(*given) : out->type;
    check_converts(type, fmt::format("the result of {}", name), out->type, out_name);
    return mapping(*op, name, operand, type, state);
  }

  void add_line() {
    const Type results = Type::structure(results_);
    check_item_size(results, "the struct of all results");
    plan_.results_size = results.size;
    plan_.stage_states.name = "args.stages";
    plan_.map_state.name = "args.map_state";
    plan_.line_map_state.name = "args.line_map_state";
    if (desc_.line_out != nullptr && desc_.line_map == nullptr)
      check_converts(results_.back(), "the last result", desc_.line_out->type, "desc.line_out");
    const std::string map = last_map(desc_.map, "desc.map", item_, desc_.map_type, desc_.out,
                                     "desc.out", plan_.map_state);
    const std::string line_map =
        last_map(desc_.line_map, "desc.line_map", line_, desc_.line_map_type, desc_.line_out,
                 "desc.line_out", plan_.line_map_state);
    Composer& composer = builder_.composer;
    composer.alias("ItemOperand", item_.device_name());
    composer.alias("LineOperand", line_.device_name());
    composer.alias("Results", results.device_name());
    composer.alias("J", fmt::format("Job<In, Out, PerPosition, PerLine, LineOut, {}, {}, "
                                    "ItemOperand, LineOperand, Results>",
                                    map, line_map));
    composer.alias("L", fmt::format("Line<J{}>", stages_));
  }

  // CUB has no such algorithm. Its reduce gives the block, and a thread takes 128 bytes, in packs
  // that are 16 bytes of the widest array. `slots` counts the accumulators that a block exchanges.
  ChosenPolicy choose(const char* name, uint32_t blocks_in_one, uint32_t (*slots)(const Policy&)) {
    const uint32_t value = std::max({plan_.item_size, plan_.output_size, desc_.in->load_size});
    const uint32_t side = desc_.per_position != nullptr ? desc_.per_position->type.size : 1;
    const uint32_t leaf = std::max(widest_leaf(desc_.in), widest_leaf(desc_.out));
    PolicyQuery query = peerless_query(name, Type::opaque(plan_.item_size, 1));
    query.adapt = [&](Policy& policy) {
      policy.threads *= blocks_in_one;
      policy.vector =
          std::bit_floor(std::clamp(std::min(16 / leaf, 64 / std::max(value, side)), 1U, 8U));
      policy.items = round_up(std::clamp(128 / value, 1U, 64U), policy.vector);
      // Of blocks that only fold once and store nothing, those of rows do best small and many, with
      // long threads. Those of columns do best with deep tiles, which leave less to join.
      if (plan_.stages == 1 && plan_.output_size == 0 && plan_.domain != Domain::kSegments) {
        if (std::string_view(name) == "across_columns") policy.columns_kib = 64;
        if (std::string_view(name) == "long_lines") {
          policy.items = round_up(std::clamp(512 / value, 1U, 128U), policy.vector);
          policy.slice_kib = 20;
        }
      }
      // Large accumulators cost threads, where shrinking the policy would take its items first.
      while (slots(policy) * slot_bytes_ > kMostExchangeBytes && policy.threads > 32)
        policy.threads -= 32;
    };
    query.needs = [&](const Policy& policy) {
      const uint32_t bytes = slots(policy) * slot_bytes_;
      return bytes <= kMostExchangeBytes ? std::optional(SharedUse{0, bytes}) : std::nullopt;
    };
    return builder_.chooser.choose(query);
  }

  void add_kernels() {
    const std::string launch = fmt::format(
        "LinesLaunch<{}>", plan_.domain == Domain::kAxes ? builder_.composer.operands() : 0);
    const bool ragged = plan_.domain == Domain::kSegments;
    const auto add = [&](const PlanKernel*& kernel, const std::string& function,
                         const ChosenPolicy& chosen, const char* arguments = "L") {
      builder_.kernel(kernel, "wf_" + function, chosen, launch, function, arguments);
    };
    const auto warps = [](const Policy& policy) {
      return policy.threads / 32 + kMostClusterBlocks;
    };
    add(plan_.slices, ragged ? "long_segments" : "long_lines", choose("long_lines", 2, warps));
    add(plan_.join, ragged ? "join_segments" : "join_slices", choose("join_slices", 1, warps));
    if (plan_.domain == Domain::kRange) return;
    add(plan_.warp_tiles, ragged ? "short_segments" : "short_lines",
        choose("short_lines", 1, [](const Policy&) { return 0U; }),
        ragged ? "L, Offsets, Ends" : "L");
    if (ragged) return;
    add(plan_.columns, "across_columns",
        choose("across_columns", 2, [](const Policy& policy) { return policy.threads; }));
  }

  ReduceMapPlan& plan_;
  const wf_reduce_map_desc& desc_;
  PlanBuilder builder_;
  OperandStruct item_, line_;
  std::vector<Type> results_;
  std::string stages_;
  uint32_t slot_bytes_ = 0;  // of one optional accumulator for each stage
};

}  // namespace

ReduceMapPlan::ReduceMapPlan(const wf_reduce_map_desc& desc, const BuildOptions& options)
    : PlanFor(options),
      domain(Domain{desc.domain}),
      stages(desc.stage_count),
      item_size(desc.in->type.size),
      output_size(desc.out != nullptr ? desc.out->type.size : 0) {
  check_fields(desc);
  ReduceMapBuilder(*this, desc, options).build();
}

}  // namespace wf
