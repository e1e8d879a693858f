// The yardstick of build times: CUB's own two reduce kernels through NVRTC and nvJitLink, with
// default flags and their caches off. Takes -I options, and prints the microseconds.
#include <nvJitLink.h>
#include <nvrtc.h>

#include <array>
#include <chrono>
#include <iostream>
#include <vector>

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  const char* source = R"(
      #include <cub/device/dispatch/kernels/kernel_reduce.cuh>
      using namespace cub::detail::reduce;
      using Count = unsigned long long;
      using Plus = cuda::std::plus<>;
      using Same = cuda::std::identity;
      using Selector = policy_selector_from_types<int, Count, Plus>;)";
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source, "plain.cu", 0, nullptr, nullptr);
  nvrtcAddNameExpression(
      program,
      "DeviceReduceKernel<Selector, true, int*, int*, Count, Count, Plus, int, int, Same>");
  nvrtcAddNameExpression(
      program, "DeviceReduceSingleTileKernel<Selector, int*, int*, Count, Plus, int, int>");
  std::vector<const char*> options{"-arch=sm_90", "-dlto", "-rdc=true", "-no-cache"};
  options.insert(options.end(), argv + 1, argv + argc);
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
