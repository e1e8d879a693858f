#include "algorithms/sort/key_order.h"

#include "model/error.h"

namespace wf {
namespace {

// A block holds a key for each of its 256 digits at least.
constexpr uint32_t kMaxRadixKeySize = 128;

}  // namespace

uint32_t OrderSlots::compose(const KeyOrder& order, const Type& key, Composer& composer) {
  if ((order.extract == nullptr) != (order.extracted == nullptr))
    invalid("desc.extract and desc.extracted must both be set, or both be null");
  const Type& part = order.extracted != nullptr ? *order.extracted : key;
  std::string extract = "Convert";
  if (order.extract != nullptr) {
    check_item_size(part, "desc.extracted");
    check_map(*order.extract, key, part);
    extract = composer.map(*order.extract, key, part, extract_);
  }
  const std::string compare =
      order.less != nullptr ? composer.test(*order.less, "desc.less", "a, b, out", less_)
                            : fmt::format("Lexical<{}>", leaf_members(part, "desc.less", "order"));
  composer.alias("Order", fmt::format("KeyOrder<{}, {}, {}, {}>", part.device_name(), extract,
                                      compare, order.descending));
  const bool has_digits = order.less == nullptr && part.is_builtin() && !part.is_complex();
  return has_digits && key.size <= kMaxRadixKeySize ? 8 * part.size : 0;
}

}  // namespace wf
