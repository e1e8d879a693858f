// The latency of a softmax of one line. job_rows.py has the large ones.
#include "harness.h"
#include "support/softmax.h"

namespace bench {
namespace {

void one_line_row(Row& row) {
  constexpr int kLength = 4096;
  const Allocation items(4 * kLength);
  fill_random(items.data(), 4 * kLength, Fill::kF32);
  const Output shares(4 * kLength);
  const Slots in{items.data()}, out{shares.data()};
  row.add_ours(Softmax(WF_DOMAIN_RANGE).desc(),
               wf_reduce_map_args{.in = in, .out = out, .count = kLength});
  row.finish(Clock::kDevice, 8 * kLength, {{"launch", 1.5}}, [&] {
    std::vector<float> host(kLength);
    check_cuda(cudaMemcpy(host.data(), items.data(), 4 * kLength, cudaMemcpyDeviceToHost));
    double total = 0;
    for (const double item : host) total += std::exp(item);
    return std::ranges::equal(shares.items<float>(), host, [&](double share, double item) {
      return std::abs(share * total / std::exp(item) - 1) < 1e-5;
    });
  });
}

}  // namespace

void add_reduce_map_benchmarks(Benchmarks& all) {
  all.emplace_back("reduce-map/softmax/4096", one_line_row);
}

}  // namespace bench
