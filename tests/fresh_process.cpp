// Builds one reduce in a process of its own, runs it on [1, 2, 3] if there is a GPU, and prints
// what happened as JSON. Its argument is a wf_op_kind, or "custom" for a type that no table holds.
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "support/client.h"
#include "support/device_memory.h"

using namespace client;

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const bool custom = arguments.at(0) == "custom";
  const Type item = custom ? opaque(132, 4) : type(WF_I32);
  const std::string source = R"(
      extern "C" __device__ void first(const int* a, const int*, int* out) { *out = *a; })";
  const Plan plan = build({pointer(item), pointer(item),
                           custom ? source_op("first", source) : op(std::stoi(arguments[0]))});
  nlohmann::json report = describe(plan);
  report["compiles"] = cache_stats().compiles;
  report["links"] = cache_stats().links;
  if (has_gpu() && !custom) {
    const Allocation items(std::vector{1, 2, 3});
    const Output result(sizeof(int));
    const Slots in{items.data()};
    const Slots out{result.data()};
    const wf_reduce_args args{sizeof args, in, out, 3};
    check(wf_reduce_compute(plan.get(), &args));
    report["result"] = result.item<int>();
  }
  std::cout << report;
  return 0;
} catch (const std::exception& error) {
  std::cout << R"({"error": )" << std::quoted(error.what()) << "}";
  return 1;
}
