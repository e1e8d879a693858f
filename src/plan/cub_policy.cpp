#include "plan/cub_policy.h"

#include <regex>

#include "model/error.h"

namespace wf {

std::string cub_query(std::string_view family, const Type& type, OpKind op,
                      const std::optional<Type>& value) {
  // CUB knows the types of C++; the others it tells apart by size alone.
  const bool known = type.is_builtin() && !type.is_narrow_float() && !type.is_complex();
  const std::string name = (known ? type : Type::opaque(type.size, 1)).device_name();
  if (value && (family == "radix_sort" || family == "merge"))
    return fmt::format("{}<{}, {}>", family, name, Type::opaque(value->size, 1).device_name());
  if (!family.ends_with("reduce")) return fmt::format("{}<{}>", family, name);
  const char* functor = op == OpKind::kPlus  ? "cuda::std::plus<>"
                        : op == OpKind::kMin ? "cuda::minimum<>"
                        : op == OpKind::kMax ? "cuda::maximum<>"
                                             : "UnknownOperator";
  return fmt::format("{}<{}, {}>", family, name, functor);
}

CompileRequest policy_request(std::span<const std::string> queries, uint32_t arch) {
  CompileRequest request{"the query of CUB's policy",
                         "#include \"policies/tunings.cuh\"\nusing namespace wf;\n",
                         CompileRequest::Kind::kCub,
                         {arch, false},
                         {}};
  for (const std::string& query : queries) {
    request.name_expressions.push_back(
        fmt::format("&probe<{0}.threads, {0}.items, {0}.vector>",
                    fmt::format("wf::{}(cuda::compute_capability{{{}}})", query, arch)));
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
