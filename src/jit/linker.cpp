#include "jit/linker.h"

#include <nvJitLink.h>

#include <memory>

#include "driver/driver_file.h"
#include "jit/toolchain.h"
#include "model/shared_library.h"
#include "model/trace.h"

namespace wf {
namespace {

struct NvJitLink {
  SharedLibrary library{toolchain().nvjitlink, Status::kNoCompiler, kToolchainAdvice};

  WF_IMPORT(library, nvJitLinkVersion);
  WF_IMPORT(library, nvJitLinkCreate);
  WF_IMPORT(library, nvJitLinkDestroy);
  WF_IMPORT(library, nvJitLinkAddData);
  WF_IMPORT(library, nvJitLinkComplete);
  WF_IMPORT(library, nvJitLinkGetLinkedCubinSize);
  WF_IMPORT(library, nvJitLinkGetLinkedCubin);
  WF_IMPORT(library, nvJitLinkGetLinkedPtxSize);
  WF_IMPORT(library, nvJitLinkGetLinkedPtx);
  WF_IMPORT(library, nvJitLinkGetErrorLogSize);
  WF_IMPORT(library, nvJitLinkGetErrorLog);

  int version;

  NvJitLink() {
    unsigned major = 0;
    unsigned minor = 0;
    nvJitLinkVersion(&major, &minor);
    version =
        checked_release(toolchain().nvjitlink, static_cast<int>(major), static_cast<int>(minor));
  }
};

const NvJitLink& api() {
  static const auto* const functions = new NvJitLink;
  return *functions;
}

struct Destroy {
  void operator()(nvJitLinkHandle handle) const { api().nvJitLinkDestroy(&handle); }
};

// Empty if there is none.
template <class GetSize, class Get>
std::string fetch(nvJitLinkHandle handle, GetSize get_size, Get get) {
  size_t size = 0;
  if (handle == nullptr || get_size(handle, &size) != NVJITLINK_SUCCESS) return {};
  std::string bytes(size, '\0');
  return get(handle, bytes.data()) == NVJITLINK_SUCCESS ? bytes : std::string();
}

// nvJitLink believes the size in a fatbin's header, and reads past the end of a truncated one.
bool is_truncated_fatbin(std::string_view code) {
  struct {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t payload_size;
  } header{};
  code.copy(reinterpret_cast<char*>(&header), sizeof header);
  return header.magic == 0xba55ed50 &&
         (code.size() < std::max<size_t>(sizeof header, header.header_size) ||
          code.size() - header.header_size < header.payload_size);
}

// One finished run of nvJitLink.
class Link {
 public:
  Link(std::span<const LinkInput> inputs, std::vector<std::string> options, const Target& target,
       const std::string& kernel)
      : arch_(target.arch), kernel_(kernel) {
    const TraceRange range("nvJitLink");
    // An older nvJitLink does not know the option.
    if (api().version < 12060) std::erase(options, "-no-cache");
    std::vector<const char*> arguments(options.size());
    for (size_t i = 0; i < options.size(); ++i) arguments[i] = options[i].c_str();

    nvJitLinkHandle handle = nullptr;
    const nvJitLinkResult created =
        api().nvJitLinkCreate(&handle, static_cast<uint32_t>(arguments.size()), arguments.data());
    handle_.reset(handle);
    check(created, kernel);
    for (const LinkInput& input : inputs) {
      if (is_truncated_fatbin(input.code)) check(NVJITLINK_ERROR_INVALID_INPUT, input.name);
      // PTX is given with its NUL.
      check(api().nvJitLinkAddData(handle, input.is_ptx ? NVJITLINK_INPUT_PTX : NVJITLINK_INPUT_ANY,
                                   input.code.data(), input.code.size() + (input.is_ptx ? 1 : 0),
                                   std::string(input.name).c_str()),
            input.name);
    }
    check(api().nvJitLinkComplete(handle), kernel);
  }

  template <class GetSize, class Get>
  std::string result(GetSize get_size, Get get) const {
    std::string code = fetch(handle_.get(), get_size, get);
    if (code.empty()) check(NVJITLINK_ERROR_INTERNAL, kernel_);
    return code;
  }

 private:
  void check(nvJitLinkResult result, std::string_view what) const {
    if (result == NVJITLINK_SUCCESS) return;
    fail(Status::kLink,
         "{} does not link for sm_{} (nvJitLink error {}):\n{}\nEach name must be defined once. "
         "LTO-IR must be whole, for sm_{} or lower, and from CUDA {}.0 to {}.",
         what, arch_, static_cast<int>(result),
         fetch(handle_.get(), api().nvJitLinkGetErrorLogSize, api().nvJitLinkGetErrorLog).c_str(),
         arch_, api().version / 1000, cuda_name(api().version));
  }

  uint32_t arch_;
  const std::string& kernel_;
  std::unique_ptr<nvJitLink, Destroy> handle_;
};

}  // namespace

std::vector<std::string> link_options(const Target& target, std::string_view kernel) {
  std::vector<std::string> options{fmt::format("-arch=sm_{}", target.arch),
                                   fmt::format("-kernels-used={}", kernel), "-lto", "-no-cache",
                                   "-optimize-unused-variables"};
  if (target.fast_math) options.insert(options.end(), {"-ftz=1", "-prec-div=0", "-prec-sqrt=0"});
  return options;
}

int linker_version() { return api().version; }

Image link(std::span<const LinkInput> inputs, const Target& target, const std::string& kernel) {
  const Link linked(inputs, link_options(target, kernel), target, kernel);
  std::string cubin =
      linked.result(api().nvJitLinkGetLinkedCubinSize, api().nvJitLinkGetLinkedCubin);
  const Resources resources = resources_in(cubin, kernel, target.arch);
  return {kernel, std::move(cubin), resources};
}

std::string link_to_ptx(std::span<const LinkInput> inputs, const Target& target,
                        const std::string& kernel) {
  // With -ptx, nvJitLink takes only LTO-IR.
  std::vector<LinkInput> lto_ir;
  std::string others;
  for (const LinkInput& input : inputs) {
    if (input.is_ptx) {
      others.append("\n").append(input.code.substr(0, input.code.find('\0')));
    } else {
      lto_ir.push_back(input);
    }
  }
  std::vector<std::string> options = link_options(target, kernel);
  options.emplace_back("-ptx");
  const std::string ptx = Link(lto_ir, options, target, kernel)
                              .result(api().nvJitLinkGetLinkedPtxSize, api().nvJitLinkGetLinkedPtx);
  return ptx.substr(0, ptx.find('\0')) + others;
}

}  // namespace wf
