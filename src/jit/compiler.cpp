#include "jit/compiler.h"

#include <nvrtc.h>

#include <atomic>
#include <clocale>
#include <filesystem>
#include <memory>

#include "driver/driver_file.h"
#include "jit/bundle.h"
#include "jit/toolchain.h"
#include "model/shared_library.h"
#include "model/trace.h"

extern "C" const char wf_embedded_templates[];
extern "C" const char wf_embedded_cccl[];

namespace wf {
namespace {

struct Nvrtc {
  SharedLibrary library{toolchain().nvrtc, Status::kNoCompiler, kToolchainAdvice};

  WF_IMPORT(library, nvrtcCreateProgram);
  WF_IMPORT(library, nvrtcDestroyProgram);
  WF_IMPORT(library, nvrtcAddNameExpression);
  WF_IMPORT(library, nvrtcCompileProgram);
  WF_IMPORT(library, nvrtcGetErrorString);
  WF_IMPORT(library, nvrtcGetProgramLogSize);
  WF_IMPORT(library, nvrtcGetProgramLog);
  WF_IMPORT(library, nvrtcGetLTOIRSize);
  WF_IMPORT(library, nvrtcGetLTOIR);
  WF_IMPORT(library, nvrtcGetLoweredName);
  WF_IMPORT(library, nvrtcVersion);

  int version;

  // NVRTC opens its companion by bare name, which the loader does not find in a wheel's folder
  // unless it is loaded already. If it is missing, NVRTC's own error says so.
  Nvrtc() {
    int major = 0;
    int minor = 0;
    nvrtcVersion(&major, &minor);
    version = checked_release(toolchain().nvrtc, major, minor);
    const auto folder = std::filesystem::path(toolchain().nvrtc).parent_path();
    dlopen((folder / ("libnvrtc-builtins.so." + cuda_name(version))).c_str(), RTLD_LAZY);
  }
};

const Nvrtc& nvrtc() {
  static const auto* const api = new Nvrtc;
  return *api;
}

std::atomic<uint64_t> compiles = 0;

void check(nvrtcResult result) {
  if (result == NVRTC_SUCCESS) return;
  fail(result == NVRTC_ERROR_OUT_OF_MEMORY ? Status::kOutOfMemory : Status::kCompile,
       "NVRTC failed: {}", nvrtc().nvrtcGetErrorString(result));
}

struct Destroy {
  void operator()(nvrtcProgram program) const { nvrtc().nvrtcDestroyProgram(&program); }
};
using Program = std::unique_ptr<_nvrtcProgram, Destroy>;

std::vector<std::string> options_of(const CompileRequest& request) {
  // NVRTC's own cache would start the driver, and keep a second copy of what we keep.
  std::vector<std::string> options{fmt::format("-arch=sm_{}", request.target.arch),
                                   "-std=c++20",
                                   "-dlto",
                                   "-rdc=true",
                                   "-default-device",
                                   "-no-cache",
                                   "-no-source-include"};
  if (request.target.fast_math) options.emplace_back("-use_fast_math");
  if (request.kind == CompileRequest::Kind::kLight) options.emplace_back("-minimal");
  if (request.kind == CompileRequest::Kind::kOperator ||
      request.kind == CompileRequest::Kind::kOperatorWithIncludes) {
    // A `return` that lacks its value is otherwise a warning, which nobody would see. A missing
    // `return` stays one, since the compiler also finds it after a switch that covers every case.
    options.emplace_back("-diag-error=117");
  }
  if (request.kind == CompileRequest::Kind::kCub) {
    // These halve the time to parse CUB, and do not change the code.
    options.insert(options.end(), {"-D_CCCL_META_UNROLL_LIMIT=2", "-DCCCL_DISABLE_FP16_SUPPORT",
                                   "-DCCCL_DISABLE_BF16_SUPPORT"});
  }
  return options;
}

// NVRTC copies every header that it is offered, so CCCL is offered only to code that can want it.
std::vector<Bundle> bundles_of(const CompileRequest& request) {
  std::vector<Bundle> bundles{Bundle(wf_embedded_templates)};
  if (request.kind == CompileRequest::Kind::kCub ||
      request.kind == CompileRequest::Kind::kOperatorWithIncludes) {
    bundles.emplace_back(wf_embedded_cccl);
  }
  return bundles;
}

Program compile(const CompileRequest& request) {
  const TraceRange range("NVRTC");
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const Bundle& bundle : bundles_of(request)) {
    bundle.for_each([&](const char* name, const char* text) {
      names.push_back(name);
      texts.push_back(text);
    });
  }
  nvrtcProgram created = nullptr;
  check(nvrtc().nvrtcCreateProgram(&created, request.source.c_str(), request.name.c_str(),
                                   static_cast<int>(names.size()), texts.data(), names.data()));
  Program program(created);
  for (const std::string& expression : request.name_expressions) {
    check(nvrtc().nvrtcAddNameExpression(created, expression.c_str()));
  }

  // An older NVRTC has no cache. The digest keeps the option, so that a blob serves under any.
  std::vector<std::string> options = options_of(request);
  if (nvrtc().version < 12090) std::erase(options, "-no-cache");
  std::vector<const char*> arguments(options.size());
  for (size_t i = 0; i < options.size(); ++i) arguments[i] = options[i].c_str();
  ++compiles;
  // NVRTC 12 leaves the thread in the "C" locale, where Python would open files as ASCII.
  const locale_t locale = uselocale(nullptr);
  const nvrtcResult result =
      nvrtc().nvrtcCompileProgram(created, static_cast<int>(arguments.size()), arguments.data());
  uselocale(locale);
  if (result == NVRTC_SUCCESS) return program;

  size_t size = 0;
  check(nvrtc().nvrtcGetProgramLogSize(created, &size));
  std::string log(size, '\0');
  check(nvrtc().nvrtcGetProgramLog(created, log.data()));
  // The architecture is the only option that the caller chooses.
  if (result == NVRTC_ERROR_INVALID_OPTION)
    log.insert(0, fmt::format("NVRTC {} lacks that architecture.\n", cuda_name(nvrtc().version)));
  fail(Status::kCompile, "{} does not compile for sm_{} ({}):\n{}", request.name,
       request.target.arch, nvrtc().nvrtcGetErrorString(result), log.c_str());
}

}  // namespace

Digest CompileRequest::key() const {
  return Hasher().add(toolchain().digest).add(digest()).digest();
}

Digest CompileRequest::digest() const {
  Hasher hasher;
  hasher.add("compile").add(name).add(source);
  for (const std::string& option : options_of(*this)) hasher.add(option);
  for (const Bundle& bundle : bundles_of(*this)) hasher.add(bundle.digest());
  for (const std::string& expression : name_expressions) hasher.add(expression);
  return hasher.digest();
}

std::string compile_to_lto_ir(const CompileRequest& request) {
  const Program program = compile(request);
  size_t size = 0;
  check(nvrtc().nvrtcGetLTOIRSize(program.get(), &size));
  std::string code(size, '\0');
  check(nvrtc().nvrtcGetLTOIR(program.get(), code.data()));
  return code;
}

std::vector<std::string> compile_to_names(const CompileRequest& request) {
  const Program program = compile(request);
  std::vector<std::string> names;
  for (const std::string& expression : request.name_expressions) {
    const char* name = nullptr;
    check(nvrtc().nvrtcGetLoweredName(program.get(), expression.c_str(), &name));
    names.emplace_back(name);
  }
  return names;
}

uint64_t compile_count() { return compiles; }
int compiler_version() { return nvrtc().version; }

}  // namespace wf
