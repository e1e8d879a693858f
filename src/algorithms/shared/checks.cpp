#include "algorithms/shared/checks.h"

#include "model/arithmetic.h"
#include "model/divisors.h"

namespace wf {

int64_t checked_count(uint64_t count, std::string_view name) {
  if (count >= kMaxCount) fail(Status::kLimitExceeded, "{} is {}, not below 2^62", name, count);
  return static_cast<int64_t>(count);
}

uint32_t tiles_of(int64_t count, const Policy& policy) {
  return checked_tiles(ceil_div(count, policy.tile()));
}

void check_output(const Type& from, std::string_view what, const Iterator& out,
                  std::string_view name) {
  check_writable(out, name);
  check_converts(from, what, out.type, name);
}

uint64_t check_integer_output(const Iterator& out, std::string_view name) {
  check_writable(out, name);
  if (!out.type.is_integer()) {
    fail(Status::kTypeMismatch, "{} must have an integer type, not {}", name, out.type.name());
  }
  return out.type.max_value();
}

void check_fits(int64_t largest, uint64_t max_value, std::string_view name) {
  if (largest > 0 && static_cast<uint64_t>(largest) > max_value) {
    fail(Status::kTypeMismatch, "the type of {} is too narrow: it holds up to {}, not {}", name,
         max_value, largest);
  }
}

void check_segment_iterators(Domain domain, const Iterator* offsets, const Iterator* ends) {
  if (domain == Domain::kSegments) {
    check_integer(*required(offsets, "desc.offsets"), "desc.offsets");
    if (ends != nullptr) check_integer(*ends, "desc.ends");
  } else if (offsets != nullptr || ends != nullptr) {
    invalid("desc.offsets or desc.ends is set, but desc.domain is not WF_DOMAIN_SEGMENTS");
  }
}

void check_domain(Domain plan, bool segment_arguments, bool axes_arguments) {
  if (segment_arguments && plan != Domain::kSegments) {
    invalid("args has offsets or segments, but the plan was not built with WF_DOMAIN_SEGMENTS");
  }
  if (axes_arguments && plan != Domain::kAxes) {
    invalid("args has a shape or axes, but the plan was not built with WF_DOMAIN_AXES");
  }
}

std::optional<Shape> find_shape(const int64_t* given, uint64_t rank,
                                std::initializer_list<GivenSlots> lists) {
  if (given != nullptr || rank != 0) return checked_shape(given, rank, "args.shape");
  for (const auto& [list, slots] : lists) {
    for (size_t i = 0; i < list.slots.size(); ++i) {
      if (list.slots[i].is_view() && list.slots[i].direct) return list.view(slots, i).shape;
    }
  }
  return std::nullopt;
}

Shape required_shape(const std::optional<Shape>& shape) {
  if (!shape) invalid("args.shape is null, and there is no view to take it from");
  return *shape;
}

size_t checked_axis(int32_t axis, Shape shape) {
  return std::countr_zero(axis_mask(&axis, 1, shape.size(), "args.axis"));
}

}  // namespace wf
