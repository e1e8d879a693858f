#pragma once

#include "desc/table.h"
#include "model/digest.h"

namespace wf {

// Checks each field of `desc` by itself, and adds it to `key`. From then on, a handle in the desc
// is of its kind or null, a required one is not null, and enums and flags have only known values.
// It allocates nothing, since every repeated build runs it.
void check_and_hash(const Table& table, const void* desc, Hasher& key);

}  // namespace wf
