#include "support/client.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace client {
namespace {

template <class Handle>
std::vector<const Handle*> bare(const std::vector<std::shared_ptr<const Handle>>& handles) {
  std::vector<const Handle*> pointers(handles.size());
  for (size_t i = 0; i < handles.size(); ++i) pointers[i] = handles[i].get();
  return pointers;
}

}  // namespace

void check(wf_status status) {
  if (status != WF_OK) throw Failure(status);
}

Type type(wf_type_kind kind) { return {Type(), wf_type_builtin(kind)}; }

Type opaque(uint64_t size, uint64_t alignment) {
  wf_type* made = nullptr;
  check(wf_type_opaque_create(size, alignment, &made));
  return {made, wf_type_cleanup};
}

Type structure(const std::vector<Type>& members) {
  wf_type* made = nullptr;
  check(wf_type_struct_create(bare(members).data(), members.size(), &made));
  return {made, wf_type_cleanup};
}

uint64_t size_of(const Type& type) {
  uint64_t size = 0;
  check(wf_type_query(type.get(), nullptr, &size, nullptr));
  return size;
}

std::filesystem::path beside_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::string read_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string compiled_operators(const std::string& suffix) {
  const char* other = secure_getenv("WARPFOLD_TEST_OPERATORS");
  return read_file((other != nullptr ? other : beside_program("")) / ("operators." + suffix));
}

Op op(wf_op_kind kind) { return {Op(), wf_op_builtin(kind)}; }

Op custom_op(const std::string& name, const std::string& code, wf_code_format format,
             uint32_t flags, const Type& state) {
  const wf_op_desc desc{sizeof desc, name.c_str(), code.data(), code.size(),
                        format,      flags,        state.get()};
  wf_op* made = nullptr;
  check(wf_op_create(&desc, &made));
  return {made, wf_op_cleanup};
}

Op source_op(const std::string& name, const std::string& source, uint32_t flags,
             const Type& state) {
  return custom_op(name, source, WF_CODE_SOURCE, flags, state);
}

Op lto_op(const std::string& name, uint32_t flags, const Type& state) {
  return custom_op(name, compiled_operators("ltoir"), WF_CODE_LTOIR, flags, state);
}

Iter pointer(const Type& type) { return make_iter(wf_iter_pointer_create, type.get()); }
Iter pointer(wf_type_kind kind) { return pointer(type(kind)); }
Iter view(const Type& type) { return make_iter(wf_iter_view_create, type.get()); }
Iter constant(const Type& type) { return make_iter(wf_iter_constant_create, type.get()); }
Iter counting(const Type& type) { return make_iter(wf_iter_counting_create, type.get()); }

Iter transform(const Iter& base, const Op& op, const Type& type) {
  return make_iter(wf_iter_transform_create, base.get(), op.get(), type.get());
}

Iter transform_output(const Iter& base, const Op& op, const Type& type) {
  return make_iter(wf_iter_transform_output_create, base.get(), op.get(), type.get());
}

Iter zip(const std::vector<Iter>& parts) {
  return make_iter(wf_iter_zip_create, bare(parts).data(), static_cast<uint32_t>(parts.size()));
}

bool has_gpu() {
  uint32_t arch = 0;
  return wf_device_arch(&arch) == WF_OK;
}

uint32_t default_arch() {
  uint32_t arch = 0;
  return wf_device_arch(&arch) == WF_OK ? arch : 90;
}

Plan build(const Reduce& reduce) {
  const wf_reduce_desc desc{.struct_size = sizeof desc,
                            .in = reduce.in.get(),
                            .out = reduce.out.get(),
                            .op = reduce.op.get(),
                            .init = reduce.init.get(),
                            .accumulator = reduce.accumulator.get(),
                            .domain = reduce.domain,
                            .index_flags = reduce.index_flags,
                            .offsets = reduce.offsets.get(),
                            .ends = reduce.ends.get(),
                            .shape = reduce.shape.data(),
                            .axes = reduce.axes.data(),
                            .rank = static_cast<uint32_t>(reduce.shape.size()),
                            .axis_count = static_cast<uint32_t>(reduce.axes.size())};
  return build_desc(desc, reduce.policy, reduce.arch, reduce.flags);
}

nlohmann::json describe(const Plan& plan) {
  const char* text = nullptr;
  check(wf_plan_describe(plan.get(), &text));
  return nlohmann::json::parse(text);
}

nlohmann::json explain(const Plan& plan, const wf_reduce_args& args) {
  const char* text = nullptr;
  check(wf_reduce_explain(plan.get(), &args, &text));
  return nlohmann::json::parse(text);
}

wf_cache_stats cache_stats() {
  wf_cache_stats stats{sizeof stats};
  check(wf_cache_get_stats(&stats));
  return stats;
}

View::View(const void* data, std::vector<int64_t> shape, std::vector<int64_t> strides)
    : shape_(std::move(shape)),
      strides_(std::move(strides)),
      view_{sizeof view_, const_cast<void*>(data), shape_.data(),
            strides_.empty() ? nullptr : strides_.data(), shape_.size()} {}

void set_axes(wf_reduce_args& args, const std::vector<int32_t>& axes) {
  static const int32_t none = 0;
  args.axes = axes.empty() ? &none : axes.data();
  args.axis_count = axes.size();
}

}  // namespace client
