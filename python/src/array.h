// The caller's arrays, as they are at one call.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "driver.h"
#include "handles.h"

namespace wfpy {

struct Exchange;

// The base of _libraries.Library. It says which short cut reads that library's arrays.
struct Library {
  bool is_cupy = false;
  const Exchange* exchange = nullptr;
  // It cannot say which stream it will use next, so a call waits for its own work.
  bool blocks = false;
  // Its arrays use the current stream, and it has an `allocator`. See replay.h.
  bool replays = false;
  // Its arrays have no memory. Its methods `launch` and `write` are told what a call would do.
  bool abstract = false;
  // Optional: it is called with a tuple of one of the library's arrays that a call has written.
  nb::object note_write;
  // Optional: it raises if the library is tracing, and so would miss a call that it is not told of.
  nb::object refuse_tracing;
};

// The bytes from an array's lowest item to the end of its highest.
struct Span {
  char* begin;
  char* end;

  bool meets(Span other) const { return std::max(begin, other.begin) < std::min(end, other.end); }
};

struct Array {
  nb::object owner;
  nb::handle library;
  Type* type = nullptr;
  char* data = nullptr;
  int device = -1;
  std::vector<int64_t> dims;  // the shape, then the strides in bytes
  std::optional<Stream> own_stream;
  bool readonly = false;
  bool walked = false;     // a view even if it is dense
  bool gathered = false;   // reached through indices, so the C library cannot tell which items
  bool fresh = false;      // made for this call, so nobody else has seen its values
  bool temporary = false;  // the memory is ours, and `owner` is only an array of the same library
  bool counted = false;    // one of its extents is a Count
  std::shared_ptr<void> lease;  // of a DLPack tensor, a temporary, or the simulator's registration

  int64_t size = 1;
  bool dense = true;
  wf_view view{};

  // Sets the size and the density.
  void measure();

  size_t rank() const { return dims.size() / 2; }
  bool is_view() const { return walked || !dense; }
  const Library& short_cuts() const { return *nb::inst_ptr<Library>(library); }
  Span span() const;
  Stream stream() const;
  void* slot();
};

// Of an array of any library.
Array read_array(nb::handle object, nb::handle library);

// Makes dense arrays of one shape and dtype again and again, in a library that replays.
class Allocator {
 public:
  Allocator(const Array& like, nb::object shape, nb::object dtype);

  // In the library of `like`, whose GPU must be the current one.
  Array operator()(const Array& like);

 private:
  nb::object shape_, dtype_, make_;
  std::optional<Array> layout_;  // that all of them have
};

// A number of items that a call has read from the GPU. Python can only pass it on, as the capacity
// of a launch, so a replay can put another number in its place.
struct Count {
  int64_t value;

  // From an array of one such number. It waits for the stream.
  static int64_t read(const Array& found);
  // The shape with the value in place of its None.
  nb::object fill_in(const nb::tuple& shape) const;
};

// Fills a dense array, with zeros if there are no bytes.
void write_bytes(const Array& array, const std::optional<nb::bytes>& bytes);

nb::object tuple_of(const int64_t* numbers, size_t count);

inline nb::handle array_class;

inline Array* as_array(nb::handle object) {
  return object.type().is(array_class) ? nb::inst_ptr<Array>(object) : nullptr;
}

}  // namespace wfpy
