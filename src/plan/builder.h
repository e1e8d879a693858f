// Composes the kernels of one plan, and builds them.
#pragma once

#include "plan/composer.h"
#include "plan/plan.h"

namespace wf {

class PlanBuilder {
 public:
  // `header` is in jit_templates/wf/kernels.
  PlanBuilder(Plan& plan, std::string_view header, const BuildOptions& options);

  // Names an iterator `alias` in device code, or void if it is null. `argument` holds its slots.
  void iterator(std::string_view alias, const Iterator* iterator, Composer::Use use,
                const char* argument, SlotList& list);

  // The kernel takes a `launch`, and calls function<arguments, its policy, more>.
  void kernel(const PlanKernel*& kernel, const std::string& name, const ChosenPolicy& chosen,
              std::string_view launch, std::string_view function, std::string_view arguments,
              std::string_view more = {});

  // Sets the kernels' pointers. `summary` goes into the description.
  void finish(nlohmann::json summary);

  Composer composer;
  PolicyChooser chooser;

 private:
  Plan& plan_;
  const Compiled* stored_;
  std::vector<std::string>* rehearsal_;
  std::vector<const PlanKernel**> kernels_;
  std::vector<ChosenPolicy> policies_;
};

}  // namespace wf
