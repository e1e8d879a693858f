#include <warpfold/warpfold.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "commands.h"

using namespace wf;

namespace {

constexpr int kUsageError = 2;

void add_tune_options(CLI::App& command, Problem& problem, Search& search) {
  const CLI::Range positive(int64_t{1}, int64_t{1} << 40);
  command.add_option("-n,--shape,--count", problem.shape, "Items, or extents such as 1000,64")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(positive);
  command.add_option("--axes", problem.axes, "Over axes: which [the last]")
      ->delimiter(',')
      ->allow_extra_args(false);
  command
      .add_option("--segments,--groups", problem.segments,
                  "How many segments, labels or distinct keys")
      ->check(positive);
  command
      .add_option("-k", problem.k, "Top-k: how many to keep. Nth: the rank. Rolling: the window")
      ->check(positive);
  command.add_option("--bins", problem.bins, "Histogram: how many [256]")->check(positive);
  command.add_option("--needles", problem.needles, "Search: how many [as many as items]")
      ->check(positive);
  command.add_option("--opaque-as", problem.opaque_as,
                     "Fill and compare opaque items as arrays of this type, such as f32");
  const auto add_data = [&](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) {
      const size_t sign = pair.find('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--data", "expected SLOT=FILE");
      problem.data[pair.substr(0, sign)] = pair.substr(sign + 1);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--data", add_data, "Raw bytes for a slot, such as in[0]=items.bin or op_state=state.bin")
      ->allow_extra_args(false);
  command.add_option("--policy", search.policies, "Search only these policies [all]")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--seconds", search.seconds, "Start no new round after this long [120]")
      ->check(CLI::PositiveNumber);
  command.add_option("-o,--out", search.out, "The tuning file [the one that builds read]");
}

int parse_and_run(int argc, char** argv) {
  Console console;
  PlanChoice choice;
  Problem problem;
  Search search;
  std::string out;

  CLI::App app("Checks a Warpfold installation, and compiles, explains and tunes plans.",
               "warpfold");
  app.require_subcommand(1);
  const uint32_t version = wf_version();
  app.set_version_flag("--version", std::to_string(version / 10000) + "." +
                                        std::to_string(version / 100 % 100) + "." +
                                        std::to_string(version % 100));
  const auto add_flags = [&](CLI::App* command) {
    command->add_flag("--json", console.json, "Print the result, or the error, as JSON");
    command->add_flag("-q,--quiet", console.quiet, "Show no progress");
    return command;
  };
  const auto add_planned = [&](const char* name, const char* purpose, const char* file,
                               const char* plan) {
    CLI::App* command = add_flags(app.add_subcommand(name, purpose));
    command->add_option("file", choice.file, file)->required();
    command->add_option("plan", choice.name, plan);
    return command;
  };
  const auto add_archs = [&](CLI::App* command, const char* purpose) {
    return command->add_option("--arch", choice.archs, purpose)
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(75, 999));
  };
  add_flags(&app);

  const auto* checks = add_flags(
      app.add_subcommand("doctor", "Check the driver, the GPU, the compiler and the cache"));
  auto* cache = add_flags(app.add_subcommand("cache", "Show or empty the disk cache"));
  cache->require_subcommand(0, 1);
  add_flags(cache->add_subcommand("stats", "Show its folder and its size"));
  const auto* clears = add_flags(cache->add_subcommand("clear", "Remove its entries"));
  auto* compiles = add_planned("compile", "Build a manifest's plans into the cache, or into blobs",
                               "A manifest", "Only this plan");
  add_archs(compiles, "Such as 80,90 [the manifest's, else the GPU's]");
  compiles->add_option("-o,--out", out, "Write PLAN.wfplan into this folder");
  auto* explains = add_planned("explain", "Show a plan's policies, kernels and generated source",
                               "A manifest or a blob", "Which plan, if the manifest has several");
  add_archs(explains, "Such as 90 [the manifest's first, else the GPU's]")->expected(1);
  auto* tunes = add_planned("tune", "Search for the fastest policies of one plan on this GPU",
                            "A manifest", "Which plan, if it has several");
  add_tune_options(*tunes, problem, search);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageError;
  }
  return run_command(console, [&] {
    if (*checks) return doctor(console);
    if (*cache) (*clears ? cache_clear : cache_stats)(console);
    if (*compiles) compile(console, choice, out);
    if (*explains) explain(console, choice);
    if (*tunes) tune(console, choice, problem, search);
    return true;
  });
}

}  // namespace

int main(int argc, char** argv) try {
  return parse_and_run(argc, argv);
} catch (const std::exception& error) {
  std::cerr << "warpfold: " << error.what() << "\n";
  return 1;
}
