// Builds the plan of a desc in JSON. It uses only the public calls, so the command shares it.
#pragma once

#include <functional>

#include "json/fields.h"
#include "model/document.h"

namespace wf {

using OwnedPlan = std::unique_ptr<wf_plan, decltype(&wf_plan_cleanup)>;

// It owns the handles that it makes.
class DescReader {
 public:
  // Gives the code of a module that does not hold it in place.
  using FindCode = std::function<std::string(const Node& module)>;

  explicit DescReader(FindCode find_code = {}) : find_code_(std::move(find_code)) {}

  // The wf_*_desc with its options, which lasts as long as the reader.
  const void* read(const Node& desc, uint32_t arch);
  OwnedPlan build(const Node& desc, uint32_t arch);
  const wf_type* type(const Node& node);

  static const Algorithm& algorithm(const Node& desc);

 private:
  // It counts the types that it makes in `count`.
  const wf_type* nested_type(const Node& node, uint32_t& count);
  const wf_op* op(const Node& node);
  const wf_iter* iterator(const Node& node);
  wf_status create_iterator(const Node& node, wf_iter** iter);
  wf_module module(const Node& node);
  void read_field(const DescField& field, const Node& node, char* desc);

  template <class T>
  const T& keep(T value) {
    return *static_cast<T*>(owned_.emplace_back(std::make_shared<T>(std::move(value))).get());
  }

  FindCode find_code_;
  uint32_t iterators_ = 0;  // in the field that is being read
  std::vector<std::shared_ptr<void>> owned_;
};

}  // namespace wf
