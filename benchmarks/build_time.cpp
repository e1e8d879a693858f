// Times one build in a fresh process, and prints the microseconds.
// Usage: build_time CASE. build_rows.py names the cases, and sets up the cache.
#include <chrono>
#include <iostream>

#include "support/softmax.h"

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

template <class Desc>
double timed(const Desc& desc) {
  return microseconds([&] { build_desc(desc, {}, kArch); });
}

// The cases that take an operator in either spelling, over any domain.
double measure_fold(std::string_view name, const Iter& words) {
  const bool axes = name.find("axes") != std::string::npos;
  const bool segments = name.find("segments") != std::string::npos;
  const bool builtin = name.ends_with("builtin"), again = name.ends_with("new-operator");
  const wf_domain domain = axes ? WF_DOMAIN_AXES : segments ? WF_DOMAIN_SEGMENTS : WF_DOMAIN_RANGE;
  const Iter in = axes ? view(type(WF_U32)) : words;
  const Iter offsets = segments ? pointer(WF_I32) : nullptr;
  if (name.starts_with("sort")) {
    const auto sort = [&](const Op& less) {
      return timed(wf_sort_desc{.keys = in.get(),
                                .out_keys = in.get(),
                                .less = less.get(),
                                .domain = domain,
                                .offsets = offsets.get()});
    };
    if (again) sort(lto_op("is_below"));
    return sort(builtin ? nullptr : lto_op("less_u32"));
  }
  const Op sum = builtin ? op(WF_PLUS) : lto_op("add_u32", WF_OP_COMMUTATIVE);
  if (name.starts_with("scan")) {
    const auto scan = [&](const Op& fold) {
      return timed(wf_scan_desc{.in = in.get(),
                                .out = in.get(),
                                .op = fold.get(),
                                .domain = domain,
                                .offsets = offsets.get()});
    };
    if (again) scan(lto_op("add_f32", WF_OP_COMMUTATIVE));
    return scan(sum);
  }
  if (name.starts_with("labels")) {
    return timed(wf_reduce_desc{.in = in.get(),
                                .out = in.get(),
                                .op = sum.get(),
                                .domain = WF_DOMAIN_LABELS,
                                .labels = words.get()});
  }
  return timed(wf_reduce_desc{.in = in.get(),
                              .out = words.get(),
                              .op = sum.get(),
                              .domain = domain,
                              .offsets = offsets.get()});
}

double measure(std::string_view name) {
  if (name == "again") return build_again();
  const Iter words = pointer(WF_U32), floats = pointer(WF_F32), longs = pointer(WF_I64);
  const wf_iter* const items = words.get();
  if (name == "transform/ltoir")
    return timed(wf_transform_desc{0, items, items, lto_op("triple_plus_one").get()});
  if (name == "for-each/source") {
    const Op touch = source_op("touch", R"(
        extern "C" __device__ void touch(const unsigned* item) { if (*item == 7) __trap(); })");
    return timed(wf_for_each_desc{0, items, touch.get()});
  }
  if (name == "search/builtin") return timed(wf_search_desc{0, items, items, items});
  if (name == "select/ltoir")
    return timed(wf_select_desc{0, items, items, items, lto_op("is_odd").get()});
  if (name == "find-all/builtin") return timed(wf_find_all_desc{0, items, longs.get(), items});
  if (name == "unique/builtin") return timed(wf_unique_desc{0, items, items, items});
  if (name == "reduce-by-key/ltoir")
    return timed(
        wf_reduce_by_key_desc{0, items, items, items, items, items, lto_op("add_u32").get()});
  if (name == "histogram/builtin") return timed(wf_histogram_desc{0, floats.get(), items});
  if (name == "top-k/builtin")
    return timed(wf_top_k_desc{0, floats.get(), floats.get(), longs.get()});
  if (name == "nth/builtin") return timed(wf_nth_desc{0, floats.get(), floats.get()});
  if (name == "merge/builtin") return timed(wf_merge_desc{0, items, items, items});
  if (name == "reduce-map/range") return timed(Softmax(WF_DOMAIN_RANGE).desc());
  if (name == "reduce-map/axes") return timed(Softmax(WF_DOMAIN_AXES).desc());
  if (name == "reduce-map/segments") return timed(Softmax(WF_DOMAIN_SEGMENTS).desc());
  return measure_fold(name, words);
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
