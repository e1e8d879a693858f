#include "boundary.h"

using namespace wf;

namespace {

static_assert(same(CacheModifier::kReadOnly, WF_LOAD_READ_ONLY) &&
              same(CacheModifier::kVolatile, WF_LOAD_VOLATILE));

template <class Make>
wf_status create_iterator(wf_iter** iter, Make make) {
  return create(iter, "iter", [&] { return new wf_iter(make()); });
}

wf_status create_leaf(IteratorKind kind, const wf_type* type, wf_iter** iter,
                      wf_cache_modifier modifier = WF_LOAD_READ_ONLY) {
  return create_iterator(
      iter, [&] { return Iterator::leaf(kind, type_of(type, "type"), CacheModifier{modifier}); });
}

}  // namespace

wf_status wf_iter_pointer_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kPointer, type, iter);
}

wf_status wf_iter_cache_modified_create(const wf_type* type, wf_cache_modifier modifier,
                                        wf_iter** iter) {
  return create_leaf(IteratorKind::kPointer, type, iter, modifier);
}

wf_status wf_iter_view_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kView, type, iter);
}

wf_status wf_iter_counting_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kCounting, type, iter);
}

wf_status wf_iter_constant_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kConstant, type, iter);
}

wf_status wf_iter_device_constant_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kDeviceConstant, type, iter);
}

wf_status wf_iter_discard_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kDiscard, type, iter);
}

wf_status wf_iter_shuffle_create(const wf_type* type, wf_iter** iter) {
  return create_leaf(IteratorKind::kShuffle, type, iter);
}

wf_status wf_iter_transform_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                   wf_iter** iter) {
  return create_iterator(iter, [&] {
    return Iterator::transform(iterator_of(base, "base"), op_of(op, "op"), type_of(type, "type"));
  });
}

wf_status wf_iter_transform_output_create(const wf_iter* base, const wf_op* op, const wf_type* type,
                                          wf_iter** iter) {
  return create_iterator(iter, [&] {
    return Iterator::transform_output(iterator_of(base, "base"), op_of(op, "op"),
                                      type_of(type, "type"));
  });
}

wf_status wf_iter_zip_create(const wf_iter* const* parts, uint32_t count, wf_iter** iter) {
  return create_iterator(iter, [&] {
    std::vector<Iterator::Ptr> zipped;
    for (const wf_iter* part : list_of(parts, count, kMaxTreeNodes, "parts")) {
      zipped.push_back(iterator_of(part, fmt::format("parts[{}]", zipped.size())));
    }
    return Iterator::zip(std::move(zipped));
  });
}

wf_status wf_iter_permutation_create(const wf_iter* values, const wf_iter* indices,
                                     wf_iter** iter) {
  return create_iterator(iter, [&] {
    return Iterator::permutation(iterator_of(values, "values"), iterator_of(indices, "indices"));
  });
}

wf_status wf_iter_reverse_create(const wf_iter* base, wf_iter** iter) {
  return create_iterator(iter, [&] { return Iterator::reverse(iterator_of(base, "base")); });
}

wf_status wf_iter_custom_create(const wf_custom_iter_desc* desc, wf_iter** iter) {
  return create_iterator(iter, [&] {
    const auto given =
        read_struct<wf_custom_iter_desc>(desc, offsetof(wf_custom_iter_desc, write), "desc");
    return Iterator::custom(type_of(given.type, "desc.type"), type_of(given.state, "desc.state"),
                            op_of(given.advance, "desc.advance"), optional(given.read, "desc.read"),
                            optional(given.write, "desc.write"));
  });
}

wf_status wf_iter_query(const wf_iter* iter, const wf_type** type, uint32_t* slot_count) {
  return guard([&] {
    const Iterator& iterator = *iterator_of(iter, "iter");
    if (type != nullptr) *type = &iter->type_handle;
    if (slot_count != nullptr) *slot_count = iterator.slots;
  });
}

void wf_iter_cleanup(wf_iter* iter) {
  if (is_a<wf_iter>(iter)) delete iter;
}
