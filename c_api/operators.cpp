#include "boundary.h"

using namespace wf;

static_assert(same(OpKind::kPlus, WF_PLUS) && same(OpKind::kOrderFreePlus, WF_ORDER_FREE_PLUS) &&
              same(CodeFormat::kLtoIr, WF_CODE_LTOIR) && same(CodeFormat::kPtx, WF_CODE_PTX) &&
              same(kMaxModuleSize, WF_MAX_MODULE_SIZE) && same(kMaxModules, WF_MAX_MODULES) &&
              same(kMaxNameLength, WF_MAX_NAME_LENGTH));

const wf_op* wf_op_builtin(wf_op_kind kind) {
  // Their names are short enough to stay off the heap, so making them cannot throw.
  static const auto kBuiltins = [] {
    std::array<wf_op, WF_ORDER_FREE_PLUS> ops;
    for (size_t i = 0; i < ops.size(); ++i) {
      ops[i] = wf_op(Operator::builtin(static_cast<OpKind>(i + 1)));
    }
    return ops;
  }();
  return kind >= WF_PLUS && kind <= WF_ORDER_FREE_PLUS ? &kBuiltins[kind - 1] : nullptr;
}

wf_status wf_op_create(const wf_op_desc* desc, wf_op** op) {
  return create(op, "op", [&] {
    const auto given = read_struct<wf_op_desc>(desc, offsetof(wf_op_desc, state), "desc");
    check_flags(given.flags, WF_OP_COMMUTATIVE, "desc.flags");
    const std::string_view name(given.name,
                                strnlen(required(given.name, "desc.name"), kMaxNameLength + 1));
    std::vector modules{Module::copy_of(CodeFormat{given.format}, given.code, given.size, "desc")};
    for (const wf_module* extra :
         list_of(given.modules, given.module_count, kMaxModules, "desc.modules")) {
      const std::string what = fmt::format("desc.modules[{}]", modules.size() - 1);
      const auto module = read_struct<wf_module>(extra, sizeof(wf_module), what);
      check_flags(module.reserved, 0, what + ".reserved");
      modules.push_back(Module::copy_of(CodeFormat{module.format}, module.code, module.size, what));
    }
    std::optional<Type> state;
    if (given.state != nullptr) state = type_of(given.state, "desc.state");
    return new wf_op(Operator::custom(name, std::move(modules), std::move(state),
                                      (given.flags & WF_OP_COMMUTATIVE) != 0));
  });
}

void wf_op_cleanup(wf_op* op) {
  if (is_a<wf_op>(op) && op->is_custom()) delete op;
}
