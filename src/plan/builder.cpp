#include "plan/builder.h"

namespace wf {

void PlanBuilder::iterator(std::string_view alias, const Iterator* iterator, Composer::Use use,
                           const char* argument, SlotList& list) {
  list.name = argument;
  list.built = iterator != nullptr;
  composer.alias(alias, iterator != nullptr ? composer.iterator(*iterator, use, list) : "void");
}

void PlanBuilder::kernel(const PlanKernel*& kernel, const std::string& name,
                         const ChosenPolicy& chosen, std::string_view launch,
                         std::string_view function, std::string_view arguments,
                         std::string_view more) {
  composer.kernel(
      name, chosen.policy.threads, launch,
      fmt::format("{}<{}, {}{}>", function, arguments, chosen.policy.device_name(), more));
  kernels_.push_back(&kernel);
  policies_.push_back(chosen);
}

void PlanBuilder::finish(nlohmann::json summary) {
  chooser.check_all_used();
  plan_.compile(composer.finish(), std::move(policies_), std::move(summary));
  for (size_t i = 0; i < kernels_.size(); ++i) *kernels_[i] = &plan_.kernel(i);
}

}  // namespace wf
