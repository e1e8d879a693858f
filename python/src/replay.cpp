#include "replay.h"

#include <unordered_map>
#include <utility>

#include "signature.h"

namespace wfpy {
namespace {

// The table starts afresh at this size.
constexpr size_t kMaxRecordings = 1024;

// The arrays of a call's arguments, and then those that it has allocated.
using Roots = std::vector<Array>;

template <class Action>
struct AtExit {
  Action action;
  ~AtExit() { action(); }
};
template <class Action>
AtExit(Action) -> AtExit<Action>;

// Its arrays are layouts within roots. They hold memory only while the step runs.
class Step {
 public:
  virtual ~Step() = default;

  // Returns false if an array is in no root, or its layout would be out of date.
  bool locate(const Roots& roots) {
    for (const Array& array : arrays_) {
      const auto root =
          std::ranges::find_if(roots, [&](const Array& a) { return a.owner.is(array.owner); });
      if (root == roots.end() || array.temporary) return false;
      if (array.counted && array.is_view()) return false;
      places_.emplace_back(root - roots.begin(), array.data - root->data);
    }
    let_go();
    return true;
  }

  void replay(Roots& roots) {
    const AtExit done{[this] { let_go(); }};
    for (size_t i = 0; i < arrays_.size(); ++i) {
      const Array& root = roots[places_[i].first];
      arrays_[i].data = root.data + places_[i].second;
      arrays_[i].owner = root.owner;
      arrays_[i].lease = root.lease;
    }
    run(roots);
  }

  size_t root_of(size_t array) const { return places_[array].first; }

 protected:
  std::vector<Array> arrays_;

 private:
  virtual void run(Roots& roots) = 0;

  void let_go() {
    for (Array& array : arrays_) {
      array.owner.reset();
      array.lease.reset();
    }
  }

  std::vector<std::pair<size_t, ptrdiff_t>> places_;  // the root, and the bytes from its start
};

class Allocation : public Step {
 public:
  Allocation(const Array& made, const Array& like)
      : allocate_(like, tuple_of(made.dims.data(), made.rank()), made.type->dtype) {
    arrays_ = {like};
  }

 private:
  void run(Roots& roots) override { roots.push_back(allocate_(arrays_[0])); }

  Allocator allocate_;
};

class CountedAllocation : public Step {
 public:
  CountedAllocation(const Array& made, nb::tuple shape, const Array& found, nb::object count)
      : shape_(std::move(shape)), dtype_(made.type->dtype), count_(std::move(count)) {
    arrays_ = {found};
  }

 private:
  void run(Roots& roots) override {
    const Array& found = arrays_[0];
    Count& count = *nb::inst_ptr<Count>(count_);
    count.value = Count::read(found);
    roots.push_back(Allocator(found, count.fill_in(shape_), dtype_)(found));
  }

  nb::tuple shape_;
  nb::object dtype_, count_;
};

class Write : public Step {
 public:
  Write(const Array& array, std::optional<nb::bytes> bytes) : bytes_(std::move(bytes)) {
    arrays_ = {array};
  }

 private:
  void run(Roots& /*roots*/) override { write_bytes(arrays_[0], bytes_); }

  std::optional<nb::bytes> bytes_;
};

class Launch : public Step {
 public:
  Launch(const Algorithm& algorithm, const nb::dict& fields, std::shared_ptr<wf_plan> plan)
      : call_(algorithm, fields), values_(call_.detach(arrays_)), plan_(std::move(plan)) {
    if (const uint64_t bytes = call_.temp_size(plan_.get()); bytes > 0)
      allocate_temp_.emplace(call_.leader(), nb::make_tuple(bytes), builtin_type(WF_U8).dtype);
  }

  std::span<const Call::Use> uses() { return call_.uses(); }

 private:
  void run(Roots& /*roots*/) override {
    call_.launch_again(plan_, allocate_temp_ ? (*allocate_temp_)(call_.leader()) : Array());
  }

  Call call_;
  nb::list values_;
  std::shared_ptr<wf_plan> plan_;
  std::optional<Allocator> allocate_temp_;
};

// What a call returned: a root, or a tuple of such results.
struct Returned {
  size_t root = 0;
  nb::object tuple_class;
  std::vector<Returned> parts;

  bool read(nb::handle result, const Roots& roots) {
    if (!PyTuple_Check(result.ptr())) {
      while (root < roots.size() && !roots[root].owner.is(result)) ++root;
      return root < roots.size();
    }
    tuple_class = nb::borrow(result.type());
    for (const nb::handle part : nb::borrow<nb::tuple>(result)) {
      if (!parts.emplace_back().read(part, roots)) return false;
    }
    return true;
  }

  nb::object make(const Roots& roots) const {
    if (!tuple_class) return roots[root].owner;
    static const nb::handle new_tuple =
        nb::getattr(reinterpret_cast<PyObject*>(&PyTuple_Type), "__new__").release();
    nb::list made;
    for (const Returned& part : parts) made.append(part.make(roots));
    return new_tuple(tuple_class, made);
  }
};

class Recording {
 public:
  explicit Recording(Signature& signature)
      : objects_(std::move(signature.objects)),
        roots_(&signature.arrays),
        used_(signature.arrays.size()),
        written_(signature.arrays.size()) {}

  void add(std::unique_ptr<Step> step) {
    spoilt = spoilt || !step->locate(*roots_);
    if (!spoilt) steps_.push_back(std::move(step));
  }
  void add_root(const Array& made) {
    if (!spoilt) roots_->push_back(made);
  }
  // Of an array of the latest step.
  void note_use(size_t array, bool written) {
    const size_t root = spoilt ? used_.size() : steps_.back()->root_of(array);
    if (root >= used_.size()) return;
    used_[root] = true;
    written_[root] = written_[root] || written;
  }

  void finish(nb::handle result) {
    // An argument that no step uses may have been read as a host value.
    spoilt = spoilt || used_.empty() || std::ranges::count(used_, false) > 0 ||
             !returned_.read(result, *roots_);
    if (spoilt) steps_.clear();
  }

  // Such a call may need temporaries, which depends on addresses.
  bool overwrites_an_argument(const Roots& roots) const {
    for (size_t a = 0; a < written_.size(); ++a) {
      for (size_t b = 0; b < written_.size() && written_[a]; ++b) {
        if (a != b && roots[a].span().meets(roots[b].span())) return true;
      }
    }
    return false;
  }

  bool serves(const Roots& roots) const {
    const auto captured = [](const Array& root) { return is_capturing(root.stream()); };
    return !spoilt && !busy && !overwrites_an_argument(roots) &&
           !(assumes_no_capture && std::ranges::any_of(roots, captured));
  }

  nb::object replay(Roots& roots) {
    const OnDevice current(roots.front().device);
    busy = true;
    const AtExit done{[this] { busy = false; }};
    for (const auto& step : steps_) step->replay(roots);
    return returned_.make(roots);
  }

  bool spoilt = false;
  bool assumes_no_capture = false;
  bool has_count = false;
  bool busy = false;  // a thread is replaying it, and may have released the GIL

 private:
  std::vector<nb::object> objects_;
  Roots* roots_;                      // while it is being recorded
  std::vector<bool> used_, written_;  // of the arguments
  std::vector<std::unique_ptr<Step>> steps_;
  Returned returned_;
};

struct BytesHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using Recordings =
    std::unordered_map<std::string, std::shared_ptr<Recording>, BytesHash, std::equal_to<>>;
Recordings& recordings = *new Recordings;
thread_local Recording* in_progress = nullptr;

// Whether the recording in progress can take a step that allocates in the library of `like`.
bool can_replay(const Array& like) {
  in_progress->spoilt = in_progress->spoilt || !like.short_cuts().replays;
  return !in_progress->spoilt;
}

nb::object call(nb::handle function, const nb::tuple& arguments, const nb::dict& keywords) {
  PyObject* const result = PyObject_Call(function.ptr(), arguments.ptr(), keywords.ptr());
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

nb::object record(nb::handle function, const nb::tuple& arguments, const nb::dict& keywords) {
  Signature signature(true);
  if (!signature.add_call(function, arguments, keywords))
    return call(function, arguments, keywords);
  auto recording = std::make_shared<Recording>(signature);
  nb::object result;
  {
    in_progress = recording.get();
    const AtExit done{[] { in_progress = nullptr; }};
    result = call(function, arguments, keywords);
  }
  recording->finish(result);
  if (recording->overwrites_an_argument(signature.arrays)) return result;
  if (recordings.size() >= kMaxRecordings) forget_recordings();
  recordings.try_emplace(std::string(signature.bytes()), std::move(recording));
  return result;
}

nb::object call_or_replay(nb::handle function, const nb::tuple& arguments,
                          const nb::dict& keywords) {
  Signature signature(false);
  if (in_progress != nullptr) {
    nb::object result = call(function, arguments, keywords);
    // The outer function could read the count from the result's shape.
    if (in_progress->has_count) spoil_recording();
    return result;
  }
  if (!signature.add_call(function, arguments, keywords))
    return call(function, arguments, keywords);
  const auto found = recordings.find(signature.bytes());
  if (found == recordings.end()) return record(function, arguments, keywords);
  const std::shared_ptr<Recording> known = found->second;
  return known->serves(signature.arrays) ? known->replay(signature.arrays)
                                         : call(function, arguments, keywords);
}

}  // namespace

void record_allocation(const Array& made, const Array& like) {
  if (in_progress == nullptr || !can_replay(like)) return;
  in_progress->add(std::make_unique<Allocation>(made, like));
  in_progress->add_root(made);
}

void record_counted_allocation(const Array& made, const nb::tuple& shape, const Array& found,
                               nb::object count) {
  if (in_progress == nullptr || !can_replay(found)) return;
  in_progress->has_count = true;
  in_progress->add(std::make_unique<CountedAllocation>(made, shape, found, std::move(count)));
  in_progress->add_root(made);
}

void record_write(const Array& array, const std::optional<nb::bytes>& bytes) {
  if (in_progress == nullptr) return;
  if (array.counted) spoil_recording();
  in_progress->add(std::make_unique<Write>(array, bytes));
  in_progress->note_use(0, true);
}

void record_launch(const Algorithm& algorithm, const nb::dict& fields, const Array& leader,
                   std::shared_ptr<wf_plan> plan) {
  if (in_progress == nullptr || !can_replay(leader)) return;
  auto launch = std::make_unique<Launch>(algorithm, fields, std::move(plan));
  const std::span<const Call::Use> uses = launch->uses();
  in_progress->add(std::move(launch));
  for (size_t i = 0; i < uses.size() && !in_progress->spoilt; ++i) {
    in_progress->note_use(i, uses[i].written);
    // A captured array has its address in an operator's state.
    if (uses[i].slot == nullptr) spoil_recording();
  }
}

void record_question_of_capture(bool capturing) {
  if (capturing) spoil_recording();
  if (in_progress != nullptr) in_progress->assumes_no_capture = true;
}

void spoil_recording() {
  if (in_progress != nullptr) in_progress->spoilt = true;
}

// Dropping an entry can run any Python, so entries leave the table first.
void forget_recordings() { const Recordings dropped = std::exchange(recordings, {}); }

void bind_replay(nb::module_& module) { module.def("call_or_replay", call_or_replay); }

}  // namespace wfpy
