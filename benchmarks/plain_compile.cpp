// The yardstick of build times: CUB's own kernels for an algorithm through NVRTC and nvJitLink,
// with default flags and their caches off. It prints the microseconds. Usage: plain_compile
// reduce|merge|radix -I...
#include <nvJitLink.h>
#include <nvrtc.h>

#include <array>
#include <chrono>
#include <iostream>
#include <map>
#include <vector>

namespace {

struct Kernels {
  const char* source;
  std::vector<const char*> names;
};

const std::map<std::string, Kernels> kAlgorithms{
    {"reduce",
     {R"(#include <cub/device/dispatch/kernels/kernel_reduce.cuh>
         using namespace cub::detail::reduce;
         using Count = unsigned long long;
         using Plus = cuda::std::plus<>;
         using Same = cuda::std::identity;
         using Selector = policy_selector_from_types<int, Count, Plus>;)",
      {"DeviceReduceKernel<Selector, true, int*, int*, Count, Count, Plus, int, int, Same>",
       "DeviceReduceSingleTileKernel<Selector, int*, int*, Count, Plus, int, int>"}}},
    {"merge",
     {R"(#include <cub/device/dispatch/kernels/kernel_merge_sort.cuh>
         using namespace cub::detail::merge_sort;
         using Count = unsigned long long;
         using Less = cuda::std::less<>;
         using No = cub::NullType;
         using Selector = policy_selector_from_types<int*>;)",
      {"DeviceMergeSortBlockSortKernel<Selector, int*, No*, int*, No*, Count, Less, int, No>",
       "DeviceMergeSortPartitionKernel<int*, Count, Less, int>",
       "DeviceMergeSortMergeKernel<Selector, int*, No*, int*, No*, Count, Less, int, No>"}}},
    {"radix",
     {R"(#include <cub/device/dispatch/kernels/kernel_radix_sort.cuh>
         using namespace cub::detail::radix_sort;
         using Count = unsigned long long;
         using No = cub::NullType;
         constexpr auto kUp = cub::SortOrder::Ascending;
         using Selector = policy_selector_from_types<int, No, Count>;)",
      {"DeviceRadixSortSingleTileKernel<Selector, kUp, int, No, Count>",
       "DeviceRadixSortHistogramKernel<Selector, kUp, int, Count>",
       "DeviceRadixSortExclusiveSumKernel<Selector, Count>",
       "DeviceRadixSortOnesweepKernel<Selector, kUp, int, No, Count, int>"}}}};

}  // namespace

int main(int argc, char** argv) {
  const auto kernels = kAlgorithms.find(argc > 1 ? argv[1] : "");
  if (kernels == kAlgorithms.end()) {
    std::cerr << "usage: plain_compile reduce|merge|radix -I...\n";
    return 1;
  }
  const auto start = std::chrono::steady_clock::now();
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, kernels->second.source, "plain.cu", 0, nullptr, nullptr);
  for (const char* name : kernels->second.names) nvrtcAddNameExpression(program, name);
  std::vector<const char*> options{"-arch=sm_90", "-dlto", "-rdc=true", "-no-cache"};
  options.insert(options.end(), argv + 2, argv + argc);
  if (nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) !=
      NVRTC_SUCCESS) {
    std::cerr << "CUB does not compile\n";
    return 1;
  }
  size_t size = 0;
  nvrtcGetLTOIRSize(program, &size);
  std::vector<char> code(size);
  nvrtcGetLTOIR(program, code.data());

  nvJitLinkHandle linker = nullptr;
  std::array link_options{"-arch=sm_90", "-lto", "-no-cache"};
  nvJitLinkCreate(&linker, link_options.size(), link_options.data());
  nvJitLinkAddData(linker, NVJITLINK_INPUT_LTOIR, code.data(), size, "plain");
  if (nvJitLinkComplete(linker) != NVJITLINK_SUCCESS) {
    std::cerr << "CUB does not link\n";
    return 1;
  }
  std::cout
      << std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count()
      << "\n";
  return 0;
}
