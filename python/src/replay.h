// Makes a repeated call without running its Python. The first call is recorded: which arrays it
// allocated and filled, which plans it launched on them, and what it returned. A later call with
// the same signature takes those steps again, on its own arrays.
//
// The functions below tell the recording of this thread, if there is one, what the call does.
#pragma once

#include "call.h"

namespace wfpy {

void record_allocation(const Array& made, const Array& like);
// The extent that is None in `shape` is `count`, which was read from `found`.
void record_counted_allocation(const Array& made, const nb::tuple& shape, const Array& found,
                               nb::object count);
void record_write(const Array& array, const std::optional<nb::bytes>& bytes);
void record_launch(const Algorithm& algorithm, const nb::dict& fields, const Array& leader,
                   std::shared_ptr<wf_plan> plan);

// The call has asked whether a graph is capturing it. It is replayed only if the answer is no.
void record_question_of_capture(bool capturing);

// The call has seen something that its signature does not fix, such as an address or an item.
void spoil_recording();

}  // namespace wfpy
