// The C API with owning handles and exceptions, for the tests and the benchmarks.
#pragma once

#include <warpfold/warpfold.h>

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <stdexcept>
#include <string>
#include <vector>

namespace client {

struct Failure : std::runtime_error {
  explicit Failure(wf_status code) : std::runtime_error(wf_last_error()), status(code) {}
  wf_status status;
};

void check(wf_status status);

using Type = std::shared_ptr<const wf_type>;
using Op = std::shared_ptr<const wf_op>;
using Iter = std::shared_ptr<const wf_iter>;
using Plan = std::shared_ptr<const wf_plan>;

Type type(wf_type_kind kind);
Type opaque(uint64_t size, uint64_t alignment);
Type structure(const std::vector<Type>& members);
uint64_t size_of(const Type& type);

template <class T>
Type opaque() {
  return opaque(sizeof(T), alignof(T));
}

// A file that the build has put beside this program.
std::filesystem::path beside_program(const std::string& name);
// What nvcc made of operators.cu. WARPFOLD_TEST_OPERATORS names the folder of another nvcc's.
std::string compiled_operators(const std::string& suffix);
std::string read_file(const std::filesystem::path& path);

Op op(wf_op_kind kind);
Op custom_op(const std::string& name, const std::string& code, wf_code_format format,
             uint32_t flags = 0, const Type& state = {});
Op source_op(const std::string& name, const std::string& source, uint32_t flags = 0,
             const Type& state = {});
// One of operators.cu.
Op lto_op(const std::string& name, uint32_t flags = 0, const Type& state = {});

// Calls a wf_iter_*_create.
template <class Create, class... Arguments>
Iter make_iter(Create create, Arguments... arguments) {
  wf_iter* iter = nullptr;
  check(create(arguments..., &iter));
  return {iter, wf_iter_cleanup};
}

Iter pointer(const Type& type);
Iter pointer(wf_type_kind kind);
Iter view(const Type& type);
Iter constant(const Type& type);
Iter counting(const Type& type);
Iter transform(const Iter& base, const Op& op, const Type& type);
Iter transform_output(const Iter& base, const Op& op, const Type& type);
Iter zip(const std::vector<Iter>& parts);

// The architecture of the GPU, or sm_90 if there is none.
uint32_t default_arch();
bool has_gpu();

struct Reduce {
  Iter in;
  Iter out;
  Op op;
  Iter init;
  Type accumulator;
  wf_domain domain = WF_DOMAIN_RANGE;
  uint32_t index_flags = 0;
  Iter offsets;
  Iter ends;
  std::vector<int64_t> shape;
  std::vector<int32_t> axes;
  std::string policy;
  uint32_t arch = default_arch();
  uint32_t flags = 0;
};

Plan build(const Reduce& reduce);
nlohmann::json describe(const Plan& plan);
nlohmann::json explain(const Plan& plan, const wf_reduce_args& args);
wf_cache_stats cache_stats();

// The three calls of an algorithm, found by the type of its desc or its args.
#define CLIENT_CALLS(name)                                                              \
  inline auto build_call(const wf_##name##_desc&) { return wf_##name##_build; }         \
  inline auto temp_size_call(const wf_##name##_args&) { return wf_##name##_temp_size; } \
  inline auto compute_call(const wf_##name##_args&) { return wf_##name##_compute; }
CLIENT_CALLS(reduce)
CLIENT_CALLS(scan)
CLIENT_CALLS(transform)
CLIENT_CALLS(for_each)
CLIENT_CALLS(select)
CLIENT_CALLS(find_all)
CLIENT_CALLS(unique)
CLIENT_CALLS(reduce_by_key)
CLIENT_CALLS(histogram)
CLIENT_CALLS(search)
CLIENT_CALLS(sort)
CLIENT_CALLS(top_k)
CLIENT_CALLS(nth)
CLIENT_CALLS(group_by)
CLIENT_CALLS(rolling)
CLIENT_CALLS(merge)
CLIENT_CALLS(reduce_map)

// Fills in the size and the options of a desc.
template <class Desc>
Plan build_desc(Desc desc, const std::string& policy = {}, uint32_t arch = default_arch(),
                uint32_t flags = 0) {
  const wf_build_options options{sizeof options, arch, flags, policy.c_str()};
  desc.struct_size = sizeof desc;
  desc.options = &options;
  wf_plan* plan = nullptr;
  check(build_call(desc)(&desc, &plan));
  return {plan, wf_plan_cleanup};
}

template <class Args>
uint64_t temp_size(const Plan& plan, const Args& args) {
  uint64_t size = 0;
  check(temp_size_call(args)(plan.get(), &args, &size));
  return size;
}

template <class Args = wf_reduce_args>
void compute(const Plan& plan, Args args) {
  if (args.struct_size == 0) args.struct_size = sizeof args;
  check(compute_call(args)(plan.get(), &args));
}

// A slot list.
class Slots {
 public:
  Slots() = default;  // a null list
  Slots(std::initializer_list<const void*> slots) : slots_(slots) {}
  operator void* const*() const { return const_cast<void* const*>(slots_.data()); }

 private:
  std::vector<const void*> slots_;
};

// Owns the shape and the strides of a wf_view.
class View {
 public:
  View(const void* data, std::vector<int64_t> shape, std::vector<int64_t> strides = {});
  View(const View&) = delete;
  View& operator=(const View&) = delete;

  const wf_view* get() const { return &view_; }

 private:
  std::vector<int64_t> shape_;
  std::vector<int64_t> strides_;
  wf_view view_;
};

// Sets the axes of `args`. Unlike a null list, an empty one means none.
void set_axes(wf_reduce_args& args, const std::vector<int32_t>& axes);

}  // namespace client
