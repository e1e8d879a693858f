#include "algorithms/shared/compaction.h"

namespace wf {

void Compaction::add_count(const Iterator& iterator, PlanBuilder& builder) {
  max_count = check_integer_output(iterator, "desc.out_count");
  builder.iterator("Count", &iterator, Composer::Use::kWrite, "args.out_count", out_count);
}

PolicyQuery compaction_query(const char* kernel, const char* family, const Type& held,
                             uint32_t gathered_size, uint32_t payload_size) {
  return packed_query(kernel, family, held, [=](const Policy& policy) {
    return SharedUse{policy.tile() * gathered_size, look_back_shared_bytes(policy, payload_size)};
  });
}

std::string compose_predicate(const Operator* predicate, std::string_view name, const Type& tested,
                              Composer& composer, SlotList& state) {
  if (predicate == nullptr) {
    if (!tested.is_builtin())
      fail(Status::kTypeMismatch, "{} is null, but {} cannot be tested for zero", name,
           tested.name());
    return "NotZero";
  }
  return composer.test(*predicate, name, "a, out", state);
}

}  // namespace wf
