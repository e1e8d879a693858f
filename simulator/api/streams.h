// Streams and graphs. Work is done at once, inside the call that enqueues it, unless its stream is
// being captured: then it joins a graph, and is done at each launch of that.
#pragma once

#include <cuda.h>

#include <functional>
#include <memory>
#include <vector>

struct CUgraph_st {
  std::vector<std::function<void()>> nodes;
  // What lives as long as the graph, or an executable made from it.
  std::vector<std::shared_ptr<void>> owned;
};

namespace sim {

void enqueue(CUstream stream, std::function<void()> work);

// The graph that the stream is being captured in, or null.
CUgraph capture_of(CUstream stream);

// For a call that no graph would replay. As on a GPU, it fails during a capture and spoils it,
// unless the capture or the thread is in relaxed mode.
void refuse_during_capture(const char* call);

}  // namespace sim
