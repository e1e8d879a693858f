#include "program.h"

namespace wfpy {

void Program::add(Step step) {
  for (const Array& array : step.arrays)
    step.addresses.push_back(reinterpret_cast<uintptr_t>(array.data));
  steps_.push_back(std::move(step));
}

void Program::add_launch(const Algorithm& algorithm, const nb::dict& fields) {
  Step step;
  step.call = std::make_unique<Call>(algorithm, fields);
  for (const Call::Use& use : step.call->uses()) {
    if (use.slot == nullptr) throw nb::type_error("here an operator cannot capture an array");
    if (!use.array->short_cuts().abstract) throw nb::type_error("an array is not the framework's");
  }
  step.plan = build_plan(algorithm, fields);
  temp_bytes_ = std::max(temp_bytes_, step.call->temp_size(step.plan.get()));
  step.host_values = step.call->detach(step.arrays);
  add(std::move(step));
}

void Program::add_write(const Array& array, const std::optional<nb::bytes>& bytes) {
  Step step{{array}};
  if (bytes) step.bytes.emplace(bytes->c_str(), bytes->size());
  add(std::move(step));
}

void Program::run(std::span<char* const> buffers, char* temp, Stream stream) {
  const std::lock_guard lock(mutex_);
  for (Step& step : steps_) {
    for (size_t i = 0; i < step.arrays.size(); ++i) {
      const uintptr_t address = step.addresses[i], number = address >> kBufferShift;
      step.arrays[i].data = buffers[number] + (address - (number << kBufferShift));
    }
    if (step.call != nullptr) {
      if (step.call->launch_bare(step.plan.get(), temp, temp_bytes_, stream) != WF_OK)
        throw std::runtime_error(wf_last_error());
      continue;
    }
    const Array& array = step.arrays[0];
    if (step.bytes) enqueue_copy(array.data, step.bytes->data(), step.bytes->size(), stream);
    if (!step.bytes) enqueue_zeros(array.data, array.size * array.type->size, stream);
  }
}

}  // namespace wfpy
