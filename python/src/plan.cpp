// Builds and runs any algorithm, from a dict of the fields of its desc and its args.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "replay.h"

namespace wfpy {
namespace {

using PlanHandle = Owned<wf_plan, wf_plan_cleanup>;

PlanHandle build(const Algorithm& algorithm, const void* desc) {
  wf_plan* plan = nullptr;
  check(without_gil([&] { return algorithm.build(desc, &plan); }));
  return PlanHandle(plan);
}

// The stages of a reduce-then-map. `given.parts` has the operator, the map and the dtype of each.
struct Stages {
  explicit Stages(nb::handle given) {
    for (const nb::handle parts : nb::cast<nb::tuple>(given.attr(WFPY_NAME("parts")))) {
      stages.push({sizeof(wf_stage), operator_of(parts[0]),
                   parts[1].is_none() ? nullptr : operator_of(parts[1]),
                   type_of(parts[2]).handle.get()});
      listed.push(stages.end() - 1);
    }
  }

  Stack<wf_stage, WF_MAX_STAGES> stages;
  Stack<const wf_stage*, WF_MAX_STAGES> listed;
};

PlanHandle build(const Algorithm& algorithm, const nb::dict& fields, uint32_t arch) {
  const wf_build_options options{sizeof options, arch};
  Struct desc(algorithm.desc_size);
  desc.set<const void*>(algorithm.options, &options);
  std::optional<Stages> stages;
  for (const auto [name, value] : fields) {
    if (value.is_none()) continue;
    const Field& field = named(algorithm.fields, name);
    const size_t at = field.in_desc.offset;
    if (field.kind == Field::kInput || field.kind == Field::kOutput)
      desc.set<const void*>(at, iterator_of(value));
    if (field.kind == Field::kOperator) desc.set<const void*>(at, operator_of(value));
    if (field.kind == Field::kType) desc.set<const void*>(at, type_of(value).handle.get());
    if (field.kind == Field::kEnum || field.kind == Field::kFlags)
      desc.set(at, nb::cast<int32_t>(value));
    if (field.kind == Field::kStages) {
      stages.emplace(value);
      desc.set(at, stages->listed.begin());
      desc.set(field.length.offset, stages->listed.size());
    }
  }
  return build(algorithm, desc.get());
}

// Has the package put temporaries between the outputs and the inputs that they overlap. Those keep
// the types of the iterators, so the plan still serves. Their strides differ, so the caller's temp
// storage may not.
void launch_apart(const Algorithm& algorithm, const nb::dict& fields, const Array& leader,
                  const std::shared_ptr<wf_plan>& plan, std::optional<uintptr_t> stream) {
  spoil_recording();
  nb::list outputs;
  for (const Field& field : algorithm.fields) {
    if (field.kind == Field::kOutput) outputs.append(field.name);
  }
  const nb::object launch = nb::cpp_function(
      [&](const nb::dict& apart) { Call(algorithm, apart).launch(plan, stream, false); });

  // The temporaries come from the leader's allocator, which orders their reuse on its own stream.
  Stream own = leader.stream();
  Stream used = stream ? reinterpret_cast<Stream>(*stream) : own;
  const bool captured = is_capturing(used);
  const bool joins = used != own && !captured;
  if (joins) make_wait(used, own);
  const nb::object temporaries = package.run_apart(
      launch, fields, outputs, nb::cast(leader, nb::rv_policy::copy), stream, captured);
  if (joins) make_wait(own, used);
}

// The C library's cache makes the build cheap.
void run(nb::handle name, const nb::dict& fields, std::optional<uintptr_t> stream) {
  const Algorithm& algorithm = named(algorithms(), name);
  Call call(algorithm, fields);
  if (!call.uses().empty() && call.leader().short_cuts().abstract) {
    call.leader().library.attr(WFPY_NAME("launch"))(name, fields);
    return;
  }
  call.refuse_tracing();
  const OnDevice current(call.device());
  const std::shared_ptr<wf_plan> plan = build_plan(algorithm, fields);
  if (stream || call.uses().empty()) {
    spoil_recording();
  } else {
    record_launch(algorithm, fields, call.leader(), plan);
  }
  if (call.hides_overlap() || !call.launch(plan, stream, true))
    launch_apart(algorithm, fields, call.leader(), plan, stream);
}

uint32_t device_arch() {
  uint32_t arch = 0;
  check(wf_device_arch(&arch));
  return arch;
}

// One desc, built for any number of architectures.
class Plan {
 public:
  Plan(nb::handle name, const nb::dict& fields, const std::vector<uint32_t>& archs)
      : algorithm_(named(algorithms(), name)) {
    const uint32_t first = archs.empty() ? device_arch() : archs.front();
    plans_.emplace_back(first, build(algorithm_, fields, first));
    if (archs.size() > 1) blob_ = write_blob(archs);
  }

  Plan(nb::handle name, nb::bytes blob)
      : algorithm_(named(algorithms(), name)), blob_(std::move(blob)) {
    plans_.emplace_back(0, read_blob(0));
  }

  nb::bytes serialize() {
    if (!blob_) blob_ = write_blob({});
    return *blob_;
  }

  nb::str describe() const {
    const char* json = nullptr;
    check(wf_plan_describe(plans_.front().second.get(), &json));
    return nb::str(json);
  }

  uint64_t temp_size(const nb::dict& fields) {
    const Call call(algorithm_, fields);
    const OnDevice current(call.device());
    return call.temp_size(plan_here().get());
  }

  void compute(const nb::dict& fields, const Array* temp, std::optional<uintptr_t> stream) {
    spoil_recording();
    Call call(algorithm_, fields);
    call.refuse_tracing();
    const OnDevice current(call.device());
    const std::shared_ptr<wf_plan> plan = plan_here();
    if (temp != nullptr) call.use_temp(*temp);
    if (call.hides_overlap() || !call.launch(plan, stream, true))
      launch_apart(algorithm_, fields, call.leader(), plan, stream);
  }

 private:
  std::shared_ptr<wf_plan> plan_here() {
    const uint32_t arch = device_arch();
    for (const auto& [served, plan] : plans_) {
      if (served == arch) return plan;
    }
    PlanHandle plan = read_blob(arch);
    return plans_.emplace_back(arch, std::move(plan)).second;
  }

  nb::bytes write_blob(const std::vector<uint32_t>& archs) const {
    const wf_plan* const plan = plans_.front().second.get();
    wf_blob* made = nullptr;
    check(without_gil([&] { return wf_plan_serialize(plan, archs.data(), archs.size(), &made); }));
    const Owned<wf_blob, wf_blob_cleanup> blob(made);
    const void* data = nullptr;
    uint64_t size = 0;
    check(wf_blob_query(made, &data, &size));
    return nb::bytes(data, size);
  }

  PlanHandle read_blob(uint32_t arch) {
    const nb::bytes blob = serialize();
    const void* const data = blob.data();
    const size_t size = blob.size();
    wf_plan* plan = nullptr;
    check(without_gil([&] { return wf_plan_deserialize(data, size, arch, &plan); }));
    return PlanHandle(plan);
  }

  const Algorithm& algorithm_;
  std::optional<nb::bytes> blob_;
  std::vector<std::pair<uint32_t, std::shared_ptr<wf_plan>>> plans_;
};

}  // namespace

std::shared_ptr<wf_plan> build_plan(const Algorithm& algorithm, const nb::dict& fields) {
  return build(algorithm, fields, 0);
}

void bind_plans(nb::module_& module) {
  module.def("run", run, nb::arg(), nb::arg(), nb::arg().none() = nb::none());
  module.def("device_arch", device_arch);
  nb::class_<Plan>(module, "Plan")
      .def(nb::init<nb::handle, const nb::dict&, const std::vector<uint32_t>&>())
      .def(nb::init<nb::handle, nb::bytes>())
      .def("serialize", &Plan::serialize)
      .def("describe", &Plan::describe)
      .def("temp_size", &Plan::temp_size)
      .def("compute", &Plan::compute, nb::arg(), nb::arg().none(), nb::arg().none());
}

}  // namespace wfpy
