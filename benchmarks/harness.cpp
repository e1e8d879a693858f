#include "harness.h"

#include <CLI/CLI.hpp>
#include <chrono>
#include <regex>

namespace bench {
namespace {

using nlohmann::json;

double time_once(Clock clock, const Work& work) {
  static const std::array<cudaEvent_t, 2> events = [] {
    std::array<cudaEvent_t, 2> made{};
    for (cudaEvent_t& event : made) check_cuda(cudaEventCreate(&event));
    return made;
  }();
  check_cuda(cudaDeviceSynchronize());
  if (clock == Clock::kDevice) {
    cudaEventRecord(events[0]);
    work();
    cudaEventRecord(events[1]);
    check_cuda(cudaEventSynchronize(events[1]));
    float milliseconds = 0;
    check_cuda(cudaEventElapsedTime(&milliseconds, events[0], events[1]));
    return milliseconds * 1e3;
  }
  const auto start = std::chrono::steady_clock::now();
  work();
  if (clock == Clock::kHostWait) check_cuda(cudaStreamSynchronize(nullptr));
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

template <class T>
bool near(const Bytes& ours, const Bytes& theirs, double count) {
  return std::ranges::equal(items_of<T>(ours), items_of<T>(theirs), [&](double a, double b) {
    return std::abs(a - b) <= 1e-4 * (std::abs(b) + std::sqrt(count));
  });
}

// Bytes read plus bytes written in a microsecond, by a copy of 1 GiB.
double copy_bandwidth() {
  static const double bandwidth = [] {
    constexpr size_t kBytes = 1 << 30;
    const Allocation to(kBytes);
    const char* from = random_data(Fill::kBits);
    std::vector<double> times(21);
    for (double& time : times) {
      time = time_once(Clock::kDevice,
                       [&] { cudaMemcpyAsync(to.data(), from, kBytes, cudaMemcpyDeviceToDevice); });
    }
    return 2.0 * kBytes / median(times);
  }();
  return bandwidth;
}

}  // namespace

void Row::add(const std::string& name, Work work) {
  contenders_.emplace_back(name, std::move(work));
}

void Row::add_ours(const Reduce& reduce, wf_reduce_args args) {
  args.struct_size = sizeof args;
  Reduce variant = reduce;
  for (size_t i = 0; i <= policies_.size(); ++i) {
    if (i > 0) variant.policy = policies_[i - 1];
    const Plan plan = build(variant);
    if (i == 0) details["choice"] = explain(plan, args);
    add_plan(i, plan, args);
  }
}

void Row::add_cub(const std::string& algorithm, CubCall call, const Work& then) {
  for (const CubAlgorithms& release : {toolkit_cub(), pinned_cub()}) {
    const auto run = release.at(algorithm);
    call.temp = nullptr;
    check_cuda(static_cast<cudaError_t>(run(call)));
    const Allocation temp(call.temp_size);
    call.temp = temp.data();
    add("cub", [run, call, temp, then]() mutable {
      check_cuda(static_cast<cudaError_t>(run(call)));
      if (then) then();
    });
  }
}

void Row::finish(Clock clock, double bytes, const std::vector<Target>& targets,
                 const std::function<bool()>& right) {
  json times{{"floor", bytes / copy_bandwidth()}};
  add("launch", launch_empty);
  const size_t runs = times["floor"] < 30 ? 201 : 21;
  std::vector<std::vector<double>> samples(contenders_.size());
  for (const auto& [name, work] : contenders_) work();
  // Each run starts with another contender, so that none always finds the cache as one other left
  // it.
  for (size_t run = 0; run < runs; ++run) {
    for (size_t turn = 0; turn < samples.size(); ++turn) {
      const size_t i = (run + turn) % samples.size();
      samples[i].push_back(time_once(clock, contenders_[i].second));
    }
  }

  bool all_right = true;
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto& [name, work] = contenders_[i];
    times[name] = std::min(median(samples[i]), times.value(name, HUGE_VAL));
    if (!name.starts_with("ours")) continue;
    work();
    all_right = right() && all_right;
  }
  details.update(
      {{"name", name_}, {"microseconds", times}, {"right", all_right}, {"targets", json::array()}});
  for (const Target& target : targets) details["targets"].push_back({target.peer, target.factor});
  std::cout << details << std::endl;
}

char* random_data(Fill fill) {
  static auto* const pools = new std::map<Fill, Allocation>;
  const auto [pool, fresh] = pools->try_emplace(fill, kDataBytes);
  if (fresh) fill_random(pool->second.data(), kDataBytes, fill);
  return pool->second.data();
}

bool agree(const Bytes& ours, const Bytes& theirs, Fill fill, int64_t count) {
  if (fill == Fill::kBits) return ours == theirs;
  return (fill == Fill::kF32 ? near<float> : near<double>)(ours, theirs,
                                                           static_cast<double>(count));
}

const std::array<Spelling, 2>& spellings() {
  static constexpr std::array<Spelling, 2> kBoth{
      {{"builtin", [](const char* /*symbol*/) { return op(WF_PLUS); }},
       {"ltoir", [](const char* symbol) { return lto_op(symbol, WF_OP_COMMUTATIVE); }}}};
  return kBoth;
}

}  // namespace bench

int main(int argc, char** argv) try {
  CLI::App app("Measures run times. scripts/bench runs it, and judges what it prints.");
  std::string filter;
  std::vector<std::string> policies;
  app.add_option("filter", filter, "A regular expression that the rows' names must contain");
  app.add_option("--policy", policies, "JSON for wf_build_options.policy, to time as well");
  CLI11_PARSE(app, argc, argv);

  bench::Benchmarks all;
  add_range_benchmarks(all);
  add_axes_benchmarks(all);
  add_segment_benchmarks(all);
  add_scan_benchmarks(all);
  add_streaming_benchmarks(all);
  add_sort_benchmarks(all);
  add_rank_benchmarks(all);
  add_reduce_map_benchmarks(all);
  const std::regex wanted(filter);
  for (const auto& [name, measure] : all) {
    if (!std::regex_search(name, wanted)) continue;
    cudaDeviceProp card{};
    client::check_cuda(cudaGetDeviceProperties(&card, 0));
    bench::Row row(name, policies);
    row.details["card"] = card.name;
    measure(row);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
