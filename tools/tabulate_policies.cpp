// Run by the library's build: writes CUB's policies for the common cases of one architecture.
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "plan/cub_policy.h"

namespace {

using wf::OpKind;
using wf::Type;

std::vector<std::string> common_queries() {
  std::set<std::string> queries;
  for (const char* family : {"reduce", "segmented_reduce"}) {
    for (const OpKind op : {OpKind::kCustom, OpKind::kPlus, OpKind::kMin, OpKind::kMax}) {
      for (int kind = 1; kind < static_cast<int>(wf::TypeKind::kOpaque); ++kind) {
        const Type type = Type::builtin(static_cast<wf::TypeKind>(kind));
        queries.insert(
            {cub_query(family, type, op), cub_query(family, Type::opaque(type.size, 1), op)});
      }
      for (uint32_t size = 4; size <= 32; size += 4)
        queries.insert(cub_query(family, Type::opaque(size, 1), op));
    }
    for (uint32_t size = 1; size <= wf::kMaxItemSize; size += size < 32 ? 1 : size < 128 ? 4 : 64)
      queries.insert(cub_query(family, Type::opaque(size, 1), OpKind::kCustom));
  }
  for (const char* family :
       {"scan", "segmented_scan", "select", "partition", "three_way_partition", "unique_by_key",
        "run_length_encode", "reduce_by_key", "histogram", "transform", "for_each",
        "radix_histogram", "radix_sort", "merge_sort", "merge"}) {
    for (int kind = 1; kind < static_cast<int>(wf::TypeKind::kOpaque); ++kind) {
      const Type type = Type::builtin(static_cast<wf::TypeKind>(kind));
      queries.insert(cub_query(family, type, OpKind::kPlus));
      for (const uint32_t value : {4, 8})
        queries.insert(cub_query(family, type, OpKind::kPlus, Type::opaque(value, 1)));
    }
    for (const uint32_t size : {1, 3, 4, 12, 20, 24, 28, 32})
      queries.insert(cub_query(family, Type::opaque(size, 1), OpKind::kPlus));
  }
  return {queries.begin(), queries.end()};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: tabulate_policies ARCH OUTPUT");
  const std::vector<std::string> queries = common_queries();
  const auto policies = wf::evaluate_policies(wf::policy_request(queries, std::stoi(argv[1])));
  nlohmann::json table;
  for (size_t i = 0; i < queries.size(); ++i) table[queries[i]] = policies[i];
  std::ofstream out;
  out.exceptions(std::ios::failbit | std::ios::badbit);
  out.open(argv[2]);
  out << table << std::flush;
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
