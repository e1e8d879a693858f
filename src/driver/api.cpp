#include "driver/api.h"

namespace wf {

const std::string& driver_name() {
  static const auto* const name = new std::string(driver_file(driver));
  return *name;
}

const DriverApi& driver() {
  static const auto* const api = new DriverApi(driver);
  return *api;
}

}  // namespace wf
