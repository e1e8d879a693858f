// From a skeleton and its operators to images, through the caches.
#pragma once

#include "jit/linker.h"
#include "model/operator.h"

namespace wf {

// A symbol that the skeleton calls as `symbol(state, a, b, out)`, and the operator behind it.
struct Role {
  std::string symbol;
  Operator op;
  std::string arguments;        // those that the operator takes, such as "state, a, out"
  std::vector<uint32_t> sizes;  // of what they point to, if source is to be checked against them

  std::string declaration() const;
};

struct Program {
  CompileRequest skeleton;
  std::vector<std::string> kernels;
  std::vector<Role> roles;

  // Of all that decides how its kernels are launched and what they do, whichever compiler made
  // them.
  Digest digest() const;
};

// The most expensive thing that a build had to do.
enum class ServedBy { kMemory, kDisk, kLink, kCompile, kBlob };

struct Built {
  std::vector<Image> images;  // one for each kernel
  ServedBy served_by;
};

Built build_program(const Program& program, bool with_ptx);

uint64_t link_count();

}  // namespace wf
