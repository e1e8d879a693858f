#include "plan/policy.h"

#include <bit>
#include <numeric>

#include "cache/store.h"
#include "jit/bundle.h"
#include "model/arithmetic.h"
#include "model/error.h"
#include "plan/cub_policy.h"

extern "C" const char wf_embedded_policies[];

namespace wf {
namespace {

using nlohmann::json;

constexpr uint32_t kWarp = 32;
constexpr uint32_t kMostItems = 128;
// Kernels keep places in a tile in 16 bits.
constexpr uint32_t kMostDynamicTileItems = 1 << 15;

struct Field {
  const char* name;
  uint32_t Policy::*member;
  uint32_t least;
  uint32_t most;
  uint32_t multiple = 1;
  std::string_view owner;  // the policy that has this threshold, or empty if all have the field

  bool belongs_to(std::string_view policy) const { return owner.empty() || owner == policy; }
};

constexpr auto kFields = std::to_array<Field>({
    {"threads_per_block", &Policy::threads, kWarp, 1024, kWarp},
    {"items_per_thread", &Policy::items, 1, kMostItems},
    {"vec_size", &Policy::vector, 1, 16},
    {"waves", &Policy::waves, 1, 64},
#define WF_THRESHOLD(policy, field, usual, least, most) \
  {#field, &Policy::field, least, most, 1, #policy},
#include "policies/thresholds.def"
#undef WF_THRESHOLD
});

// Tuning files and programs may still set these thresholds, which no longer mean anything.
constexpr std::array<std::string_view, 2> kRetiredOfTopK{"filter_blocks", "share_tiles"};

json to_json(const Policy& policy, std::string_view name) {
  json fields;
  for (const Field& field : kFields) {
    if (!field.belongs_to(name)) continue;
    (field.owner.empty() ? fields : fields["thresholds"])[field.name] = policy.*field.member;
  }
  return fields;
}

void override_fields(const Node& changes, std::string_view name, Policy& policy) {
  for (const auto& member : changes.members()) {
    if (name == "top_k" && std::ranges::count(kRetiredOfTopK, lower_case(member.first)) > 0)
      continue;
    const auto* field = std::find_if(kFields.begin(), kFields.end(), [&](const Field& known) {
      return lower_case(member.first) == known.name && known.belongs_to(name);
    });
    if (field == kFields.end())
      changes.refuse(fmt::format("the field {:?} is unknown", excerpt(member.first)),
                     Status::kUnsupported);
    const int64_t value = member.second.whole_number().value_or(0);
    if (value < field->least || value > field->most || value % field->multiple != 0) {
      changes.refuse(fmt::format("{} must be a multiple of {} from {} to {}", field->name,
                                 field->multiple, field->least, field->most));
    }
    policy.*field->member = static_cast<uint32_t>(value);
  }
}

bool matches(const json& departure, const PolicyQuery& query) {
  const json& accumulator = departure.at("accumulator_bytes");
  const bool order_free = query.op == OpKind::kOrderFreePlus;
  return departure.at("kernel") == query.kernel && departure.at("load_bytes") == query.load_bytes &&
         departure.value("keeps_order", query.keeps_order) == query.keeps_order &&
         departure.value("order_free", order_free) == order_free &&
         accumulator.at(0) <= query.accumulator_bytes &&
         query.accumulator_bytes <= accumulator.at(1);
}

// If the kernel fits, this sets the dynamic shared memory that it needs.
bool fits(Policy& policy, const Needs& needs) {
  const std::optional<SharedUse> use = needs ? needs(policy) : SharedUse{};
  if (!use || use->other > kBlockSharedBytes || use->tile + use->other > policy.shared_limit)
    return false;
  if (use->tile + use->other <= kBlockSharedBytes) return true;
  if (policy.tile() > kMostDynamicTileItems) return false;
  policy.dynamic_bytes = use->tile;
  return true;
}

void shrink_to_fit(Policy& policy, const PolicyQuery& query) {
  policy.threads = std::max(policy.threads, query.least_threads);
  for (;;) {
    policy.vector = std::gcd(std::bit_floor(policy.vector), policy.items);
    if (fits(policy, query.needs)) return;
    if (policy.items > 1) {
      policy.items = policy.items > policy.vector ? policy.items - policy.vector : policy.items / 2;
    } else if (policy.threads > query.least_threads) {
      policy.threads -= kWarp;
    } else {
      fail(Status::kInternal, "no policy fits {}", query.kernel);
    }
  }
}

}  // namespace

Type widest(const Type& type, std::initializer_list<uint32_t> sizes) {
  return std::max(sizes) > type.size ? Type::opaque(std::max(sizes), 1) : type;
}

PolicyQuery packed_query(const char* kernel, const char* family, const Type& held, Needs needs) {
  return {kernel, held, OpKind::kPlus, held.size, held.size, true, std::move(needs), family};
}

PolicyQuery itemwise_query(const char* kernel, const char* family, const Type& held, Needs needs) {
  return {kernel, widest(held, {4}), OpKind::kCustom, held.size, held.size,
          true,   std::move(needs),  family};
}

PolicyQuery sort_query(const char* kernel, const Type& key, const std::optional<Type>& value,
                       Needs needs) {
  const uint32_t pair_size = key.size + (value ? value->size : 0);
  return {kernel, key, OpKind::kCustom, key.size, pair_size, true, std::move(needs), kernel, value};
}

std::string Policy::device_name() const {
  return fmt::format("Policy<{}, {}, {}{}>", threads, items, vector,
                     dynamic_bytes > 0 ? fmt::format(", {}", dynamic_bytes) : "");
}

json checked_policies(const Node& policies) {
  json lowered = json::object();
  for (const auto& [name, changes] : policies.members()) {
    Policy scratch{};
    override_fields(changes, lower_case(name), scratch);
    json& fields = lowered[lower_case(name)] = json::object();
    for (const auto& [field, value] : changes.members()) fields[lower_case(field)] = value.value();
  }
  return lowered;
}

PolicyChooser::PolicyChooser(uint32_t arch, std::string_view overrides, PolicyInputs& inputs)
    : arch_(arch), inputs_(inputs) {
  if (const char* text = Bundle(wf_embedded_policies).find(fmt::format("sm_{}.json", arch)))
    table_ = json::parse(text);
  // A departure holds only for the architecture on which it was measured.
  departures_ =
      json::parse(Bundle(wf_embedded_policies).find("departures.json"))
          .value(json::json_pointer(fmt::format("/sm_{}/departures", arch)), json::array());
  if (overrides.empty()) return;
  try {
    overrides_ = json::parse(overrides);
  } catch (const json::exception& error) {
    invalid("options.policy is not JSON: {}", excerpt(error.what(), 200));
  }
  if (!overrides_.is_object()) invalid("options.policy must be a JSON object");
  overrides_ = checked_policies({overrides_, "options.policy"});
}

const char* PolicyChooser::find_cub_policy(const std::string& query, CubPolicy& policy) {
  if (const auto found = table_.find(query); found != table_.end()) {
    policy = *found;
    return "embedded";
  }
  if (stand_ins_) {
    policy = {256, 1, 1};
    return "a stand-in";
  }
  if (!inputs_.cub.contains(query)) {
    const CompileRequest request = policy_request({&query, 1}, arch_);
    const auto fetched = Store::instance().get(
        request.key(), [&] { return json(evaluate_policies(request).at(0)).dump(); });
    inputs_.cub[query] = json::parse(*fetched.bytes);
  }
  policy = inputs_.cub[query];
  return "on demand";
}

ChosenPolicy PolicyChooser::choose(const PolicyQuery& query) {
  const std::string asked = cub_query(query.family, query.type, query.op, query.value);
  CubPolicy cub{};
  const char* evaluated = find_cub_policy(asked, cub);
  Policy policy{{}, cub[0], cub[1], cub[2], 1};
  json from_cub = to_json(policy, {});
  from_cub.erase("waves");
  from_cub.update({{"query", asked}, {"evaluated", evaluated}});

  // Where CUB transposes through shared memory, we load 16-byte packs.
  if (policy.vector == 0) {
    policy.vector = 16 % query.type.size == 0 ? 16 / query.type.size : 1;
    policy.items = std::min(round_up(policy.items, policy.vector), kMostItems);
  }
  if (query.adapt) query.adapt(policy);

  const char* source = "cub";
  for (const json& departure : departures_) {
    if (!matches(departure, query)) continue;
    override_fields({departure.at("set"), "departures.json"}, query.kernel, policy);
    source = "departure";
  }
  const auto apply = [&](const json& policies, const char* name) {
    if (!policies.contains(query.kernel)) return;
    override_fields({policies[query.kernel], name}, query.kernel, policy);
    // CUB's tiles are meant for 48 KiB, but one that is asked for gets all that the card has.
    const json& fields = policies[query.kernel];
    if (fields.contains("threads_per_block") || fields.contains("items_per_thread"))
      policy.shared_limit = opt_in_shared_bytes(arch_);
    source = name;
  };
  apply(inputs_.tuned, "tuning");
  apply(overrides_, "override");
  asked_.emplace_back(query.kernel);
  shrink_to_fit(policy, query);

  json description = to_json(policy, query.kernel);
  description.update({{"name", query.kernel}, {"source", source}, {"cub", from_cub}});
  return {policy, description};
}

void PolicyChooser::check_all_used() const {
  for (const auto& entry : overrides_.items()) {
    if (std::find(asked_.begin(), asked_.end(), entry.key()) == asked_.end())
      invalid("options.policy: this plan has no policy named {:?}", excerpt(entry.key()));
  }
}

}  // namespace wf
