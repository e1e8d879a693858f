#include "algorithms/groups/labels.h"

namespace wf {
namespace {

// A larger item stays where it is, and the sort carries its position.
constexpr uint32_t kMostCarriedSize = 16;

// Whether the GPU has an atomic for the fold, and may use it.
bool has_atomic(const LabelsDesc& desc) {
  const OpKind kind = desc.op.kind;
  const Type& accumulator = desc.fold.accumulator;
  if (desc.along_axis || desc.op.is_custom() || !accumulator.is_builtin() ||
      accumulator.is_complex())
    return false;
  const bool is_float = accumulator.kind == TypeKind::kF32 || accumulator.kind == TypeKind::kF64;
  // A sum of bools would count, where it must stay true.
  if (desc.op.adds()) return is_float ? desc.any_order : accumulator.is_integer();
  return kind != OpKind::kTimes;
}

// CUB has no such kernels. A thread has up to 96 bytes in flight.
ChosenPolicy label_policy(const char* name, uint32_t threads, uint32_t item_size,
                          PlanBuilder& builder) {
  PolicyQuery query = peerless_query(name, Type::opaque(16, 1));
  query.adapt = [&](Policy& policy) {
    policy = {{}, threads, std::clamp(96 / std::max(item_size, 1U), 1U, 8U), 1, 1};
  };
  return builder.chooser.choose(query);
}

}  // namespace

void LabelsPlan::compose(const LabelsDesc& desc, PlanBuilder& builder, uint32_t arch) {
  accumulator = desc.fold.accumulator;
  commutative = desc.fold.ordering != Ordering::kKept;
  has_identity = desc.fold.has_identity;
  shared_limit = portable_shared_bytes(arch);
  const uint32_t held = desc.labels.load_size + std::max(desc.in.load_size, accumulator.size);
  if (!desc.along_axis) {
    builder.composer.include("kernels/groups/tables.cuh");
    const ChosenPolicy chosen = label_policy("label_tables", 128, held, builder);
    builder.kernel(tables, "wf_fold_in_tables", chosen, "LabelsLaunch", "fold_in_tables",
                   "R, Labels");
    builder.kernel(join_tables, "wf_join_tables", chosen, "LabelsLaunch", "join_tables", "R");
  }
  if (!has_atomic(desc)) return add_sort(desc, builder);

  word_size = std::max(accumulator.size, 4U);
  words_are_u32 = word_size == 4 && !(desc.op.adds() && accumulator.kind == TypeKind::kF32);
  builder.composer.include("kernels/groups/atomics.cuh");
  builder.composer.alias("Words", fmt::format("AtomicWords<R::Acc, {}>", desc.op.device_name()));
  const ChosenPolicy chosen = label_policy("label_atomics", 1024, held, builder);
  builder.kernel(atomics, "wf_fold_atomically", chosen, "LabelsLaunch", "fold_atomically",
                 "R, Labels, Words");
  builder.kernel(write_groups, "wf_write_groups", chosen, "LabelsLaunch", "write_groups",
                 "R, Words");
}

void LabelsPlan::add_sort(const LabelsDesc& desc, PlanBuilder& builder) {
  using Use = Composer::Use;
  Composer& composer = builder.composer;
  const Type word = Type::builtin(TypeKind::kU32);
  const Type& item = desc.in.type;
  const bool carries =
      !desc.along_axis && desc.fold.ordering != Ordering::kIndexed && item.size <= kMostCarriedSize;
  carried_size = carries ? item.size : 0;
  plain_labels = desc.labels.kind == IteratorKind::kPointer && desc.labels.type.size == word.size;
  plain_items = !carries || desc.in.kind == IteratorKind::kPointer;

  composer.include("kernels/groups/sorted.cuh");
  composer.include("kernels/sort/radix_sort.cuh");
  composer.alias("Groups", composer.iterator(*Iterator::leaf(IteratorKind::kConstant, word),
                                             Use::kRead, groups));
  composer.alias("Items", carries ? composer.iterator(*Iterator::leaf(IteratorKind::kPointer, item),
                                                      Use::kRead, carried)
                                  : "In");
  composer.alias("LabelSorting", fmt::format("Sorting<u32, {}, LabelOrder<Groups>, {}>",
                                             (carries ? item : word).device_name(), !carries));
  sort.compose(word, carries ? item : word, 8 * word.size, builder, "LabelSorting");
  const ChosenPolicy chosen =
      label_policy("list_labels", 256, desc.labels.load_size + carried_size, builder);
  if (!plain_labels || !plain_items) {
    builder.kernel(list_labels, "wf_list_labels", chosen, "LabelsLaunch", "list_labels",
                   plain_items ? "Labels, void" : "Labels, In");
  }
  builder.kernel(find_groups, "wf_find_groups", chosen, "LabelsLaunch", "find_groups", "Groups");
  rows.compose(
      "reduce",
      fmt::format("RowReduction<R, Items, void, void, Gather, {}, {}>", !carries, desc.along_axis),
      std::max(carries ? item.size : desc.in.load_size, 1U), accumulator.size, desc.along_axis,
      builder);
}

}  // namespace wf
