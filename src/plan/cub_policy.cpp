#include "plan/cub_policy.h"

#include <regex>

#include "model/error.h"

namespace wf {

std::string reduce_query(const Type& accumulator, OpKind op) {
  // CUB knows the types of C++; the others it tells apart by size alone.
  const bool known =
      accumulator.is_builtin() && !accumulator.is_half() && !accumulator.is_complex();
  const char* functor = op == OpKind::kPlus  ? "cuda::std::plus<>"
                        : op == OpKind::kMin ? "cuda::minimum<>"
                        : op == OpKind::kMax ? "cuda::maximum<>"
                                             : "UnknownOperator";
  return fmt::format(
      "{}, {}", (known ? accumulator : Type::opaque(accumulator.size, 1)).device_name(), functor);
}

CompileRequest policy_request(std::span<const std::string> queries, uint32_t arch) {
  CompileRequest request{"the query of CUB's policy",
                         "#include \"policies/reduce.cuh\"\nusing namespace wf;\n",
                         CompileRequest::Kind::kCub,
                         {arch, false},
                         {}};
  for (const std::string& query : queries) {
    request.name_expressions.push_back(
        fmt::format("&probe<{0}.threads_per_block, {0}.items_per_thread, {0}.vec_size>",
                    fmt::format("kReducePolicy<{}, {}>", query, arch)));
  }
  return request;
}

std::vector<CubPolicy> evaluate_policies(const CompileRequest& request) {
  const std::regex numbers(R"(Li(\d+)ELi(\d+)ELi(\d+)E)");
  std::vector<CubPolicy> policies;
  for (const std::string& name : compile_to_names(request)) {
    std::smatch match;
    if (!std::regex_search(name, match, numbers)) fail(Status::kInternal, "no policy in {}", name);
    CubPolicy& policy = policies.emplace_back();
    for (size_t i = 0; i < policy.size(); ++i) policy[i] = std::stoi(match[i + 1]);
  }
  return policies;
}

}  // namespace wf
