#include "cache.h"

#include <sys/stat.h>

#include "library.h"

namespace wf {
namespace {

constexpr double kMebibyte = 1 << 20;

Json cache_facts() {
  wf_cache_stats stats{sizeof stats};
  require(wf_cache_get_stats(&stats));
  Json facts = describe_system()["cache"];
  facts.update({{"entries", stats.disk_entries}, {"bytes", stats.disk_bytes}});
  return facts;
}

}  // namespace

std::string writable_cache_folder() {
  std::string folder = describe_system()["cache"]["directory"];
  if (folder.empty()) invalid("there is no cache folder, since HOME is not set");
  // As the library would make it.
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  std::error_code reported_below;
  std::filesystem::create_directories(folder, reported_below);
  umask(mask);
  check_writable_folder(folder);
  return folder;
}

void cache_stats(const Console& console) {
  const Json facts = cache_facts();
  report(
      console, facts,
      fmt::format("{}: {} entries, {:.1f} of {:.0f} MiB\n", facts["directory"].get<std::string>(),
                  facts["entries"].get<uint64_t>(), facts["bytes"].get<double>() / kMebibyte,
                  facts["limit"].get<double>() / kMebibyte));
}

void cache_clear(const Console& console) {
  const Json facts = cache_facts();
  const std::string folder = facts["directory"];
  const uint64_t entries = facts["entries"];
  if (entries > 0) check_writable_folder(folder);
  require(wf_cache_clear(WF_CACHE_DISK));
  // Another process may be adding some.
  const uint64_t left = cache_facts()["entries"];
  report(console, {{"directory", folder}, {"entries_before", entries}, {"entries", left}},
         fmt::format("{}: {} entries, now {}\n", folder, entries, left));
}

}  // namespace wf
