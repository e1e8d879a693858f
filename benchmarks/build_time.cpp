// Times one build in a fresh process, and prints the microseconds.
// Usage: build_time CASE. build_rows.py names the cases, and sets up the cache.
#include <chrono>
#include <iostream>

#include "support/client.h"

namespace {

using namespace client;

constexpr uint32_t kArch = 90;

size_t allocations = 0;

template <class Work>
double microseconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

double build_again() {
  constexpr int kRuns = 1'000'000;
  const Iter ints = pointer(WF_I32);
  const Op sum = lto_op("add_u32", WF_OP_COMMUTATIVE);
  const wf_build_options options{sizeof options, kArch};
  const wf_reduce_desc desc{.struct_size = sizeof desc,
                            .in = ints.get(),
                            .out = ints.get(),
                            .op = sum.get(),
                            .options = &options};
  const auto once = [&] {
    wf_plan* plan = nullptr;
    check(wf_reduce_build(&desc, &plan));
    wf_plan_cleanup(plan);
  };
  once();
  const size_t before = allocations;
  const double total = microseconds([&] {
    for (int run = 0; run < kRuns; ++run) once();
  });
  require(allocations == before, "a build that is found in memory allocates");
  return total / kRuns;
}

double measure(const std::string& name) {
  if (name == "again") return build_again();
  const Iter words = pointer(WF_U32);
  const wf_iter* const items = words.get();
  const auto timed = [](const auto& desc) {
    return microseconds([&] { build_desc(desc, {}, kArch); });
  };
  if (name == "transform/ltoir")
    return timed(wf_transform_desc{0, items, items, lto_op("triple_plus_one").get()});
  if (name == "search/builtin") return timed(wf_search_desc{0, items, items, items});
  if (name == "select/ltoir")
    return timed(wf_select_desc{0, items, items, items, lto_op("is_odd").get()});
  if (name == "scan/new-operator") timed(wf_scan_desc{0, items, items, lto_op("add_f32").get()});
  if (name.starts_with("scan"))
    return timed(wf_scan_desc{0, items, items, lto_op("add_u32").get()});
  const auto sort = [&](const Op& less) {
    return timed(wf_sort_desc{.keys = items, .out_keys = items, .less = less.get()});
  };
  if (name == "sort/new-operator") sort(lto_op("is_below"));
  if (name.starts_with("sort")) return sort(name == "sort/builtin" ? nullptr : lto_op("less_u32"));

  const bool axes = name.starts_with("axes");
  const bool segments = name.starts_with("segments");
  const Reduce reduce{
      .in = axes ? view(type(WF_I32)) : pointer(WF_I32),
      .out = pointer(WF_I32),
      .op = name.ends_with("ltoir") ? lto_op("add_u32", WF_OP_COMMUTATIVE) : op(WF_PLUS),
      .domain = axes       ? WF_DOMAIN_AXES
                : segments ? WF_DOMAIN_SEGMENTS
                           : WF_DOMAIN_RANGE,
      .offsets = segments ? pointer(WF_I32) : nullptr,
      .arch = kArch};
  return microseconds([&] { build(reduce); });
}

}  // namespace

// Counts the library's allocations too.
void* operator new(size_t size) {
  ++allocations;
  void* memory = std::malloc(size);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t /*size*/) noexcept { std::free(memory); }

int main(int argc, char** argv) try {
  require(argc == 2, "usage: build_time CASE");
  std::cout << measure(argv[1]) << "\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
