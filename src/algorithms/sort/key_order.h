// The order of keys: the host's side of core/orders.cuh.
#pragma once

#include "plan/composer.h"

namespace wf {

struct KeyOrder {
  const Operator* less;
  const Operator* extract;
  const Type* extracted;
  bool descending;
};

class OrderSlots {
 public:
  // Names the order `Order` in device code. Returns the bits that a radix sort would read, or 0 if
  // it cannot sort so.
  uint32_t compose(const KeyOrder& order, const Type& key, Composer& composer);

  template <class Args>
  void bind(const Args& args, State& state) const {
    state.bind_operator(less_, args.less_state);
    state.bind_operator(extract_, args.extract_state);
  }

 private:
  SlotList less_{"args.less_state"}, extract_{"args.extract_state"};
};

}  // namespace wf
