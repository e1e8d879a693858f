#include "output.h"

#include <unistd.h>
#include <warpfold/core.h>

namespace wf {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void cannot_write(const fs::path& path, int error = errno) {
  invalid("cannot write {}: {}", path.native(), std::generic_category().message(error));
}

// Writes a new file beside `file`, and returns its name.
fs::path write_aside(const fs::path& file, std::string_view bytes) {
  fs::path draft = file.parent_path() / fmt::format(".warpfold-{}.tmp", getpid());
  unlink(draft.c_str());
  FILE* out = std::fopen(draft.c_str(), "wxe");
  if (out == nullptr) cannot_write(file);
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), out) == bytes.size() &&
                       std::fflush(out) == 0 && fsync(fileno(out)) == 0;
  if (std::fclose(out) == 0 && written) return draft;
  const int error = errno;
  unlink(draft.c_str());
  cannot_write(file, error);
}

}  // namespace

void report(const Console& console, const Json& result, std::string_view text) {
  if (console.json) {
    fmt::print("{}\n", result.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    fmt::print("{}", text);
  }
  if (std::fflush(stdout) != 0) cannot_write("the result");
}

void progress(const Console& console, std::string_view line) {
  if (!console.quiet) fmt::print(stderr, "{}\n", line);
}

int run_command(const Console& console, const std::function<bool()>& command) {
  try {
    return command() ? 0 : 1;
  } catch (const Error& error) {
    const char* status = wf_status_name(static_cast<wf_status>(error.status()));
    if (console.json) report(console, {{"error", error.what()}, {"status", status}}, {});
    throw;
  } catch (const std::exception& error) {
    if (console.json) report(console, {{"error", error.what()}}, {});
    throw;
  }
}

void check_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) cannot_write(folder, error.value());
  fs::remove(write_aside(folder / "", "x"));
}

void replace_file(const fs::path& file, std::string_view bytes) {
  const fs::path target = fs::weakly_canonical(fs::absolute(file));
  const fs::file_status old = fs::status(target);
  if (fs::exists(old) && !fs::is_regular_file(old))
    invalid("cannot write {}: it is not a regular file", file.native());
  const fs::path draft = write_aside(target, bytes);
  std::error_code error;
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), error);
  fs::rename(draft, target, error);
  if (!error) return;
  unlink(draft.c_str());
  cannot_write(file, error.value());
}

}  // namespace wf
