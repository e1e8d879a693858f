// The subcommands. Each throws if it fails.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace wf {

// Results go to stdout, as text or as JSON, and progress to stderr.
struct Console {
  bool json = false;
  bool quiet = false;
};

// Which plan of which file, for which architectures.
struct PlanChoice {
  std::string file;
  std::string name;  // empty for all, or for the only one
  std::vector<uint32_t> archs;
};

// What a plan is run on while it is tuned.
struct Problem {
  std::vector<int64_t> shape;
  std::vector<int32_t> axes;
  int64_t segments = 0;
  int64_t k = 0;
  int64_t bins = 256;
  int64_t needles = 0;
  std::string opaque_as;
  std::map<std::string, std::string> data;  // files, by slot
};

struct Search {
  std::vector<std::string> policies;  // empty for all
  double seconds = 120;
  std::string out;
};

// Returns whether all is well.
bool doctor(const Console& console);
void cache_stats(const Console& console);
void cache_clear(const Console& console);
void compile(const Console& console, const PlanChoice& choice, const std::string& out);
void explain(const Console& console, const PlanChoice& choice);
void tune(const Console& console, const PlanChoice& choice, const Problem& problem,
          const Search& search);

// Reports a failure of `command`, and returns the exit status.
int run_command(const Console& console, const std::function<bool()>& command);

}  // namespace wf
