#include <fstream>

#include "manifest.h"

namespace wf {
namespace {

constexpr uint64_t kMaxBlobFile = uint64_t{4} << 30;

// No manifest starts as a blob does. A pipe can be read only once, and is taken for a manifest.
bool is_blob_file(const std::string& file) {
  return std::filesystem::is_regular_file(file) && std::ifstream(file).peek() == 'W';
}

OwnedPlan open_plan(const PlanChoice& choice) {
  if (!is_blob_file(choice.file)) {
    const Manifest manifest(choice.file);
    const Node desc = manifest.plan(choice.name);
    return manifest.build(desc, manifest.archs(choice.archs).front());
  }
  if (!choice.name.empty()) invalid("{} is a blob, which holds one plan with no name", choice.file);
  const std::string bytes = read_whole(choice.file, kMaxBlobFile);
  wf_plan* plan = nullptr;
  const wf_status status = wf_plan_deserialize(bytes.data(), bytes.size(),
                                               choice.archs.empty() ? 0 : choice.archs[0], &plan);
  if (status != WF_OK) fail(Status{status}, "{}: {}", choice.file, wf_last_error());
  return {plan, wf_plan_cleanup};
}

}  // namespace

void explain(const Console& console, const PlanChoice& choice) {
  Json plan = describe(open_plan(choice));
  const Json tuning = describe_system()["tuning"];
  plan["tuning_problems"] = tuning.value("problems", Json::array());
  if (!plan["tuning_problems"].empty()) fmt::print(stderr, "warning: {}\n", unused_tunings(tuning));
  const auto word = [](const Json& value) {
    return value.is_string() ? value.get<std::string>() : value.dump();
  };
  std::string text = fmt::format("{} for sm_{}, served by {}\n", word(plan["algorithm"]),
                                 word(plan["arch"]), word(plan["build"]["served_by"]));
  for (const Json& kernel : plan["kernels"]) {
    const Json& policy = kernel["policy"];
    text += fmt::format(
        "\n{}\n  policy {}: {} (from {})\n  {} registers; bytes: {} shared, {} stack, {} code\n",
        word(kernel["name"]), word(policy["name"]), policy_text(policy), word(policy["source"]),
        word(kernel["registers"]), word(kernel["shared_bytes"]), word(kernel["stack_bytes"]),
        word(kernel["cubin_bytes"]));
  }
  report(console, plan, text + "\n" + word(plan["source"]));
}

}  // namespace wf
