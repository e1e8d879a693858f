// nvJitLink.
#pragma once

#include <span>

#include "jit/compiler.h"
#include "jit/cubin.h"

namespace wf {

struct LinkInput {
  std::string_view name;  // in the log
  std::string_view code;
  bool is_ptx;
};

struct Image {
  std::string kernel;
  std::string cubin;
  Resources resources;
  std::string ptx;  // only for the simulator
};

std::vector<std::string> link_options(const Target& target, std::string_view kernel);

// 13000 for 13.0.
int linker_version();

// A cubin with that kernel alone.
Image link(std::span<const LinkInput> inputs, const Target& target, const std::string& kernel);

// The PTX from which `link` makes its cubin: the linked LTO-IR, then each input that was PTX.
std::string link_to_ptx(std::span<const LinkInput> inputs, const Target& target,
                        const std::string& kernel);

}  // namespace wf
