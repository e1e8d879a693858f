#include "workload.h"

#include <numeric>

#include "registry/tables.h"

namespace wf {
namespace {

constexpr int64_t kMostItems = int64_t{1} << 40;
// Repeated, it makes a tiny float, which does not widen the tolerance.
constexpr unsigned char kPoison = 0xa5;

int64_t product(const std::vector<int64_t>& shape) {
  int64_t items = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(items, extent, &items) || items > kMostItems)
      fail(Status::kLimitExceeded, "the shape has more than 2^40 items");
  }
  return items;
}

template <class... Values>
std::string bytes_of(Values... values) {
  const std::array<int64_t, sizeof...(values)> words{values...};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

}  // namespace

Workload::Workload(const Json& desc, const Problem& problem)
    : desc_(desc), algorithm_(desc["algorithm"]), problem_(problem) {
  if (algorithm_ == "for_each") invalid("a for-each cannot be tuned: it has no result to check");
  settle_problem();
  const Node root(desc_, "the desc");
  const Table& table = table_of(root, kTables);
  for (const Field& field : table.fields) {
    const std::string name = field.name;
    const std::optional<Node> node = root.find(name);
    if (node && field.kind == Field::kOperator) bind_state(*node, name + "_state", name + "_state");
    if (node && field.kind == Field::kStages) bind_stages(*node);
    if (!node || !field.is_iterator()) continue;
    if (name == "offsets" || name == "ends") {
      bind(*node, offsets_role(name), name);
    } else if (name == "labels" || name == "gather") {
      const int64_t end = name == "labels" ? problem_.segments : rows_;
      bind(*node, {{rows_}, below(end), end - 1}, name);
    } else if (field.kind == Field::kOutput) {
      bind(*node, {output_shape(name)}, name);
    } else {
      const std::vector<int64_t> shape =
          name == "init"                ? output_shape(algorithm_ == "scan" ? "line_out" : "out")
          : name == "per_line"          ? output_shape("line_out")
          : name.starts_with("line_")   ? output_shape(name)
          : name == "per_position"      ? positions_shape()
          : name == "needles"           ? std::vector{problem_.needles}
          : name == "edges"             ? std::vector{problem_.bins + 1}
          : name.starts_with("first_")  ? std::vector{count_ / 2}
          : name.starts_with("second_") ? std::vector{count_ - count_ / 2}
                                        : problem_.shape;
      bind(*node, {shape, input_content(name)}, name);
    }
  }
  if (!problem_.data.empty())
    invalid("--data: this plan reads no slot named {:?}", problem_.data.begin()->first);
#define WF_ALGORITHM(name, ...) \
  if (algorithm_ == #name) prepare(table, wf_##name##_temp_size, wf_##name##_compute);
#include "registry/algorithms.def"
#undef WF_ALGORITHM
}

void Workload::settle_problem() {
  std::vector<int32_t>& axes = problem_.axes;
  const std::string domain = desc_.value("domain", "range");
  const bool grouped = domain == "segments" || domain == "labels" || algorithm_ == "group_by";
  if (!has_axes() && !axes.empty()) invalid("--axes is only for a plan over axes");
  if (grouped != (problem_.segments > 0))
    invalid("--segments is needed for a plan over segments or groups, and is for no other");
  if ((algorithm_ == "top_k" || algorithm_ == "nth" || algorithm_ == "rolling") != (problem_.k > 0))
    invalid("-k is needed for a top-k, an nth or a rolling reduce, and is for nothing else");
  if (desc_.contains("shape")) {
    if (!problem_.shape.empty() || !axes.empty()) invalid("the desc fixes the shape and the axes");
    problem_.shape = desc_["shape"].get<std::vector<int64_t>>();
    axes.resize(problem_.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    axes = desc_.value("axes", axes);
  } else if (problem_.shape.empty()) {
    invalid("give the size to tune for, with --count or --shape");
  } else if (has_axes() && axes.empty()) {
    axes = {grouped ? 0 : -1};
  }
  const auto rank = static_cast<int32_t>(problem_.shape.size());
  for (int32_t& axis : axes) {
    if (axis < -rank || axis >= rank) invalid("--axes: {} is out of range for rank {}", axis, rank);
    axis = (axis + rank) % rank;
  }
  if (algorithm_ != "reduce" && algorithm_ != "reduce_map" && axes.size() > 1)
    invalid("--axes: a {} has one axis", algorithm_);
  count_ = product(problem_.shape);
  rows_ = has_flag("along_axis") ? problem_.shape[axes[0]] : count_;
  if (problem_.needles == 0) problem_.needles = count_;
}

bool Workload::has_flag(const char* name) const {
  const Json flags = desc_.value("flags", Json::array());
  return std::ranges::count(flags, Json(name)) > 0;
}

bool Workload::has_axes() const {
  return desc_.value("domain", "") == "axes" || has_flag("along_axis") || algorithm_ == "rolling";
}

Content Workload::below(int64_t end) {
  return [this, end](int64_t, int64_t) { return static_cast<int64_t>(random_() % end); };
}

std::vector<int64_t> Workload::output_shape(const std::string& argument) const {
  if (argument == "out_count") return {desc_.contains("second_out") ? 2 : 1};
  if (algorithm_ == "histogram") return {problem_.bins};
  if (algorithm_ == "search") return {problem_.needles};
  if (algorithm_ == "rolling") return problem_.shape;
  if (desc_.contains("layout")) return {count_, std::ssize(problem_.shape)};
  if (algorithm_ == "group_by" && argument != "out_labels") return {problem_.segments};
  const bool by_line = argument.starts_with("line_");
  if (!by_line && algorithm_ != "reduce" && (problem_.k == 0 || has_flag("partition")))
    return problem_.shape;
  const int64_t kept = by_line ? 1 : algorithm_ == "top_k" ? problem_.k : has_flag("pairs") ? 2 : 1;
  const int64_t lines = std::max<int64_t>(problem_.segments, 1);
  if (!has_axes()) return {lines * kept};
  std::vector<int64_t> shape = problem_.shape;
  for (const int32_t axis : problem_.axes) shape[axis] = lines * kept;
  return shape;
}

std::vector<int64_t> Workload::positions_shape() const {
  if (problem_.axes.empty()) return problem_.shape;
  std::vector<int64_t> shape(problem_.shape.size(), 1);
  for (const int32_t axis : problem_.axes) shape[axis] = problem_.shape[axis];
  return shape;
}

Content Workload::input_content(const std::string& argument) {
  if (algorithm_ == "group_by" && argument == "keys") return below(problem_.segments);
  if (argument.starts_with("line_")) return below(problem_.k + (argument == "line_k" ? 1 : 0));
  if (argument == "edges") return [](int64_t i, int64_t) { return i; };
  if (argument == "sorted" || (algorithm_ == "merge" && argument.ends_with("keys"))) {
    const int64_t last = argument == "sorted" ? count_ : count_ / 2 + 1;
    const bool falls = algorithm_ == "merge" && desc_.contains("flags");
    return [=](int64_t i, int64_t most) {
      return static_cast<int64_t>(static_cast<__int128>(falls ? last - i : i) * most / last);
    };
  }
  if (algorithm_ == "histogram" && argument == "in") return below(problem_.bins);
  const bool tested = algorithm_ == "select" || algorithm_ == "find_all";
  const bool runs = algorithm_ == "unique" || algorithm_ == "reduce_by_key" || algorithm_ == "scan";
  if ((tested && !desc_.contains("predicate")) || (runs && argument == "keys")) return below(2);
  // Sums of small numbers of both signs are exact in any order. An unsigned type wraps them.
  if (algorithm_ == "reduce" || algorithm_ == "reduce_map" || algorithm_ == "group_by" ||
      algorithm_ == "histogram" || algorithm_ == "rolling" || runs)
    return
        [small = below(9)](int64_t i, int64_t most) { return small(i, most) - (most > 1 ? 4 : 0); };
  return [this](int64_t, int64_t most) { return static_cast<int64_t>(random_() % (most + 1ULL)); };
}

Workload::Role Workload::offsets_role(const std::string& argument) {
  if (cuts_.empty()) {
    cuts_ = {0, rows_};
    while (std::ssize(cuts_) <= problem_.segments) cuts_.push_back(random_() % (rows_ + 1));
    std::sort(cuts_.begin(), cuts_.end());
  }
  const int64_t skipped = argument == "ends" ? 1 : 0;
  return {{problem_.segments + (desc_.contains("ends") ? 0 : 1)},
          [this, skipped](int64_t i, int64_t) { return cuts_[i + skipped]; },
          rows_};
}

void Workload::bind_state(const Node& op, const std::string& argument, const std::string& slot) {
  if (!op.value().contains("state")) return;
  const std::string state(ItemLayout(op["state"], {}).size(), '\0');
  slots_[argument].push_back(host_value(slot, state, true));
}

void Workload::bind_stages(const Node& stages) {
  for (const Node& stage : stages.items()) {
    for (const char* part : {"op", "map"}) {
      const size_t index = slots_.contains("stages") ? slots_["stages"].size() : 0;
      if (const auto op = stage.find(part))
        bind_state(*op, "stages", fmt::format("stages[{}]", index));
    }
  }
}

// Adds the slots of `iterator` to those of `argument`, depth first.
void Workload::bind(const Node& iterator, const Role& role, const std::string& argument) {
  std::vector<void*>& slots = slots_[argument];
  const std::string slot = fmt::format("{}[{}]", argument, slots.size());
  const std::string& kind = iterator["kind"].text();
  const int64_t items = product(role.shape);
  const auto layout = [&](const Node& type) { return ItemLayout(type, problem_.opaque_as); };
  if (kind == "pointer") {
    slots.push_back(device_items(slot, iterator["type"], role));
  } else if (kind == "view") {
    const std::vector<int64_t>& shape = shapes_.emplace_back(role.shape);
    slots.push_back(
        &views_.emplace_back(wf_view{sizeof(wf_view), device_items(slot, iterator["type"], role),
                                     shape.data(), nullptr, shape.size()}));
  } else if (kind == "device_constant") {
    slots.push_back(device_items(slot, iterator["type"], {{1}, role.content}));
  } else if (kind == "constant" || kind == "counting") {
    const Content first = [&](int64_t, int64_t) { return kind == "constant" ? 1 : 0; };
    slots.push_back(host_value(slot, layout(iterator["type"]).make(1, first)));
  } else if (kind == "shuffle") {
    slots.push_back(host_value(slot, bytes_of(items, int64_t{1})));
  } else if (kind == "reverse") {
    slots.push_back(host_value(slot, bytes_of(items)));
  } else if (kind == "zip") {
    for (const Node& part : iterator["parts"].items()) bind(part, role, argument);
  } else if (kind == "permutation") {
    // Any other could give an index outside the values.
    const Json& indices = iterator["indices"].value();
    if (!indices.contains("type") || indices.contains("op"))
      iterator["indices"].refuse("only indices that come straight from a leaf can be made up");
    std::vector<int64_t> order(items);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random_);
    bind(iterator["values"], role, argument);
    bind(iterator["indices"], {role.shape, [&](int64_t i, int64_t) { return order[i]; }, items - 1},
         argument);
  } else if (kind == "custom") {
    iterator.refuse("a custom iterator cannot be tuned, since its state cannot be made up");
  } else if (const auto op = iterator.find("op"); op && op->value().contains("state")) {
    slots.push_back(host_value(slot, std::string(layout((*op)["state"]).size(), '\0'), true));
  }
  if (const auto base = iterator.find("base")) {
    bind(*base, role, argument);
  } else if (const auto type = iterator.find("type"); type && layout(*type).most() < role.needed) {
    type->refuse(fmt::format("it cannot hold {}", role.needed));
  }
}

// The caller's file is repeated to fill `bytes`.
bool Workload::take_data(const std::string& slot, std::string& bytes) {
  const auto given = problem_.data.extract(slot);
  if (!given) return false;
  const std::string data = read_whole(given.mapped(), bytes.size());
  if (data.empty()) invalid("{} is empty", given.mapped());
  for (size_t at = 0; at < bytes.size(); at += data.size())
    data.copy(&bytes[at], bytes.size() - at);
  return true;
}

void* Workload::host_value(const std::string& slot, std::string bytes, bool needs_data) {
  if (!take_data(slot, bytes) && needs_data)
    invalid("give the {} bytes of an operator's state with --data '{}=FILE'", bytes.size(), slot);
  return values_.emplace_back(std::move(bytes)).data();
}

void* Workload::device_items(const std::string& slot, const Node& type, const Role& role) {
  ItemLayout layout(type, problem_.opaque_as);
  const DeviceBuffer buffer(product(role.shape) * layout.size());
  if (role.content) {
    std::string bytes = layout.make(product(role.shape), role.content);
    take_data(slot, bytes);
    inputs_.emplace_back(buffer).upload(bytes);
  } else {
    outputs_.push_back({buffer, std::move(layout)});
  }
  return buffer.data();
}

template <class Args>
void Workload::prepare(const Table& table,
                       wf_status (*temp_size)(const wf_plan*, const Args*, uint64_t*),
                       wf_status (*compute)(const wf_plan*, const Args*)) {
  Args args{sizeof args};
  for (const Field& field : table.fields) {
    const std::string name = field.name;
    if ((field.is_iterator() || field.kind == Field::kStages) && slots_.contains(name))
      set_field(&args, field.in_args.offset, slots_[name].data());
    if (field.kind == Field::kOperator && slots_.contains(name + "_state"))
      set_field(&args, field.in_args.offset, slots_[name + "_state"][0]);
  }
  const bool over_axes = has_axes();
  const bool shaped = over_axes || algorithm_ == "transform" || algorithm_ == "find_all";
  // clang-format off
#define SET(field, value) if constexpr (requires { args.field; }) args.field = (value)
  SET(count, over_axes && !desc_.contains("gather") ? 0 : rows_);
  // clang-format on
  SET(first_count, count_ / 2);
  SET(second_count, count_ - count_ / 2);
  SET(needle_count, problem_.needles);
  SET(group_count, desc_.contains("labels") ? problem_.segments : 0);
  SET(segment_count, desc_.contains("labels") ? 0 : problem_.segments);
  SET(capacity,
      algorithm_ == "group_by" ? reinterpret_cast<const uint64_t*>(&problem_.segments) : nullptr);
  SET(k, problem_.k);
  SET(before, problem_.k - 1);
  SET(ranks_per_line, 1);
  if (!desc_.contains("line_ranks")) {
    SET(ranks, reinterpret_cast<const uint64_t*>(&problem_.k));
  }
  SET(bin_count, problem_.bins);
  if (shaped && !desc_.contains("shape")) {
    SET(shape, problem_.shape.data());
    SET(rank, problem_.shape.size());
    SET(axes, problem_.axes.data());
    SET(axis_count, problem_.axes.size());
    SET(axis, problem_.axes.at(0));
  }
  if (algorithm_ == "histogram" && !desc_.contains("binning")) {
    const std::string samples = desc_["in"].value("type", "");
    const bool real = samples.starts_with('f') || samples == "bf16";
    const Json type = desc_.value("bounds", real ? "f64" : "i64");
    const ItemLayout bounds({type, "bounds"}, {});
    SET(lower, host_value("lower", bounds.make(1, [](int64_t, int64_t) { return 0; })));
    SET(upper,
        host_value("upper", bounds.make(1, [&](int64_t, int64_t) { return problem_.bins; })));
  }

  run_ = [=, this](const wf_plan* plan) mutable {
    require(temp_size(plan, &args, &args.temp_size));
    if (!temp_ || temp_->size() < args.temp_size) temp_.emplace(args.temp_size);
    args.temp = temp_->data();
    return microseconds_on_gpu([&] { require(compute(plan, &args)); });
  };
}

double Workload::run(const OwnedPlan& plan) { return run_(plan.get()); }

bool Workload::check(const OwnedPlan& plan) {
  if (outputs_.empty()) invalid("the plan cannot be tuned: it writes no result to check");
  for (const Output& output : outputs_) output.buffer.fill(kPoison);
  run(plan);
  return std::all_of(outputs_.begin(), outputs_.end(), [&](Output& output) {
    output.buffer.download(scratch_);
    if (!output.expected) output.expected = scratch_;
    return output.layout.agree(*output.expected, scratch_);
  });
}

}  // namespace wf
