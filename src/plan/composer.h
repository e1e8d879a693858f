// Writes a skeleton: names iterators and operators in device code, and lays out their state.
#pragma once

#include "jit/program.h"
#include "model/iterator.h"
#include "plan/slots.h"

namespace wf {

// Stream 0, and one for each view of an axes plan (parameters.h).
inline constexpr uint32_t kMaxStreams = 9;

struct ComposedIterator {
  std::string type;  // in device code
  SlotList list;
  uint32_t streams = 1;
  bool counts_items = false;  // some part of it reads stream 0
};

class Composer {
 public:
  enum class Use {
    kRead,
    kWalk,  // read, with a stream for each view
    kWrite,
  };

  // `header` is in jit_templates/wf.
  Composer(std::string_view header, Target target) : header_(header), target_(target) {}

  ComposedIterator iterator(const Iterator& root, Use use, const char* argument);
  // The Call of a custom operator, whose state, if it has one, becomes a slot of `list`.
  std::string call(const Operator& op, std::string_view arguments, SlotList& list);

  void alias(std::string_view name, std::string_view type);
  // `function` gets a `launch` and the state. No name should be part of another, since the linker
  // keeps every kernel whose name contains the one that it is asked for.
  void kernel(const std::string& name, uint32_t threads, std::string_view launch,
              std::string_view function);

  Program finish() const;

 private:
  std::string node(const Iterator& it, Use use, bool direct, ComposedIterator& whole);
  std::string view(const Iterator& it, Use use, bool direct, ComposedIterator& whole);
  std::string map(const Operator& op, const Type& from, const Type& to, SlotList& list);
  uint32_t reserve(uint32_t size, uint32_t alignment);
  uint32_t add_slot(SlotList& list, Slot::Kind kind, const Type& type);

  std::string header_;
  Target target_;
  std::vector<Role> roles_;
  std::vector<std::string> kernels_;
  std::string body_;
  uint32_t state_size_ = 0;
  uint32_t state_alignment_ = 8;
};

// The Member of types.cuh.
std::string member_name(const Type& member);

}  // namespace wf
