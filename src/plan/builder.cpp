#include "plan/builder.h"

#include "driver/driver_file.h"

namespace wf {
namespace {

// Kernels and their parameters change between releases, so a blob's images are taken only if they
// came from the very program that this build would compile.
bool serves(const Compiled& stored, const Program& program, const Digest& digest) {
  return stored.program == digest.hex() &&
         std::equal(stored.images.begin(), stored.images.end(), program.kernels.begin(),
                    program.kernels.end(), [](const Image& image, const std::string& name) {
                      return image.kernel == name;
                    });
}

}  // namespace

PlanBuilder::PlanBuilder(Plan& plan, std::string_view header, const BuildOptions& options)
    : composer(header, options.target),
      chooser(options.target.arch, options.policy, plan.policy_inputs_),
      plan_(plan),
      stored_(options.stored),
      rehearsal_(options.rehearsal) {
  if (rehearsal_ != nullptr) chooser.use_stand_ins();
  if (!chooser.overrides().empty()) plan.recipe_.desc["policy"] = chooser.overrides();
}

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
  // The release that wrote a blob may have had other policies.
  if (stored_ == nullptr) chooser.check_all_used();
  if (rehearsal_ != nullptr)
    return rehearsal_->assign(chooser.asked().begin(), chooser.asked().end());
  const Program program = composer.finish();
  plan_.program_ = program.digest();
  // The simulator runs PTX, which no blob holds.
  const bool with_ptx = simulated() && devices().front().runs(plan_.arch());
  Built built = stored_ != nullptr && !with_ptx && serves(*stored_, program, plan_.program_)
                    ? Built{stored_->images, ServedBy::kBlob}
                    : build_program(program, with_ptx);
  for (size_t i = 0; i < kernels_.size(); ++i) {
    *kernels_[i] =
        &plan_.kernels_.emplace_back(std::move(built.images.at(i)), std::move(policies_[i]));
  }
  plan_.first_.served_by = built.served_by;
  plan_.summary_ = std::move(summary);
  plan_.summary_["source"] = program.skeleton.source;
}

}  // namespace wf
