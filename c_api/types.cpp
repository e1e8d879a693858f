#include "boundary.h"

using namespace wf;

static_assert(same(TypeKind::kBool, WF_BOOL) && same(TypeKind::kF8E5M2, WF_F8E5M2) &&
              same(kMaxItemSize, WF_MAX_ITEM_SIZE) && same(kMaxStateSize, WF_MAX_STATE_SIZE) &&
              same(kMaxAlignment, WF_MAX_ALIGNMENT));

const wf_type* wf_type_builtin(wf_type_kind kind) {
  // Built-ins hold nothing on the heap, so making them cannot throw.
  static const auto kBuiltins = [] {
    std::array<wf_type, kBuiltinKinds.size()> types;
    for (size_t i = 0; i < types.size(); ++i) types[i] = wf_type(Type::builtin(kBuiltinKinds[i]));
    return types;
  }();
  const size_t index = builtin_index(TypeKind{kind});
  return index < kBuiltins.size() ? &kBuiltins[index] : nullptr;
}

wf_status wf_type_opaque_create(uint64_t size, uint64_t alignment, wf_type** type) {
  return create(type, "type", [&] { return new wf_type(Type::opaque(size, alignment)); });
}

wf_status wf_type_struct_create(const wf_type* const* members, uint32_t count, wf_type** type) {
  return create(type, "type", [&] {
    std::vector<Type> types;
    for (const wf_type* member : list_of(members, count, kMaxTreeNodes, "members")) {
      types.push_back(type_of(member, fmt::format("members[{}]", types.size())));
    }
    return new wf_type(Type::structure(std::move(types)));
  });
}

wf_status wf_type_query(const wf_type* type, wf_type_kind* kind, uint64_t* size,
                        uint64_t* alignment) {
  return guard([&] {
    const Type& known = type_of(type, "type");
    if (kind != nullptr) *kind = static_cast<wf_type_kind>(known.kind);
    if (size != nullptr) *size = known.size;
    if (alignment != nullptr) *alignment = known.alignment;
  });
}

void wf_type_cleanup(wf_type* type) {
  if (is_a<wf_type>(type) && !type->is_builtin()) delete type;
}
