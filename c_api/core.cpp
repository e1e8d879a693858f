#include "boundary.h"

namespace wf {
namespace {

static_assert(same(Status::kInvalidArgument, WF_ERROR_INVALID_ARGUMENT) &&
              same(Status::kInternal, WF_ERROR_INTERNAL));

thread_local std::string last_message;
thread_local const char* last_error = "";

wf_status record(Status status, const char* message) noexcept {
  try {
    last_message = message;
    last_error = last_message.c_str();
  } catch (const std::bad_alloc&) {
    last_error = "out of host memory";
  }
  return static_cast<wf_status>(status);
}

}  // namespace

wf_status current_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(Status::kOutOfMemory, "out of host memory");
  } catch (const std::exception& error) {
    return record(Status::kInternal, error.what());
  } catch (...) {
    return record(Status::kInternal, "an unknown exception");
  }
}

const char* return_json(const nlohmann::json& value) {
  thread_local std::string text;
  // A path need not be UTF-8.
  text = value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace);
  return text.c_str();
}

}  // namespace wf

uint32_t wf_version() { return wf::kRelease; }

const char* wf_status_name(wf_status status) {
  static constexpr std::array kNames{"WF_OK",
                                     "WF_ERROR_INVALID_ARGUMENT",
                                     "WF_ERROR_TYPE_MISMATCH",
                                     "WF_ERROR_LIMIT_EXCEEDED",
                                     "WF_ERROR_UNSUPPORTED",
                                     "WF_ERROR_TEMP_TOO_SMALL",
                                     "WF_ERROR_COMPILE",
                                     "WF_ERROR_LINK",
                                     "WF_ERROR_NO_COMPILER",
                                     "WF_ERROR_NO_DEVICE",
                                     "WF_ERROR_WRONG_ARCH",
                                     "WF_ERROR_CUDA",
                                     "WF_ERROR_OUT_OF_MEMORY",
                                     "WF_ERROR_INTERNAL"};
  static_assert(kNames.size() == WF_ERROR_INTERNAL + 1);
  return static_cast<size_t>(status) < kNames.size() ? kNames[status] : "an unknown status";
}

const char* wf_last_error() { return wf::last_error; }

wf_status wf_device_arch(uint32_t* arch) {
  return wf::guard([&] {
    wf::required(arch, "arch");
    *arch = wf::default_arch();
  });
}
