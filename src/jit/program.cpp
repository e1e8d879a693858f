#include "jit/program.h"

#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "cache/store.h"
#include "jit/toolchain.h"

namespace wf {
namespace {

using nlohmann::json;

std::atomic<uint64_t> links = 0;

// One input of the link: source to compile, or the caller's own bytes.
struct Fragment {
  std::string name;
  std::optional<CompileRequest> request;
  Module module{};

  Digest key() const { return request ? request->key() : module.digest; }
};

// The namespace keeps the operator's name apart from those of the role's parameters.
std::string binary_forwarder(const Role& role) {
  const auto count = std::count(role.arguments.begin(), role.arguments.end(), ',') + 1;
  return fmt::format(
      "namespace wf_role {{ extern \"C\" __device__ void {0}({1}); }}\n{2} {{ wf_role::{0}({3}); "
      "}}\n",
      role.op.name, fmt::join(std::vector<std::string_view>(count, "const void*"), ", "),
      role.declaration(), role.arguments);
}

// Source is compiled with its forwarders, which lets them check the signature.
CompileRequest source_request(const Module& module, const std::string& name,
                              const Program& program) {
  std::string source = *module.code;
  const bool includes = source.find("include") != std::string::npos;
  source += "\n\n#include \"wf/core/forward.cuh\"\n";
  for (const Role& role : program.roles) {
    if (role.op.modules.front().digest != module.digest) continue;
    source += fmt::format("{} {{ wf_forward::call(::{}, {}); }}\n", role.declaration(),
                          role.op.name, role.arguments);
    if (role.sizes.empty()) continue;
    source += fmt::format("static_assert(wf_forward::check_sizes<{}>(decltype(&::{}){{}}));\n",
                          fmt::join(role.sizes, ", "), role.op.name);
  }
  using Kind = CompileRequest::Kind;
  return {name,
          source,
          includes ? Kind::kOperatorWithIncludes : Kind::kOperator,
          program.skeleton.target,
          {}};
}

std::vector<Fragment> fragments_of(const Program& program) {
  std::vector<Fragment> fragments{{program.skeleton.name, program.skeleton}};
  std::string forwarders;
  for (const Role& role : program.roles) {
    if (role.op.modules.front().format != CodeFormat::kSource) forwarders += binary_forwarder(role);
    for (size_t i = 0; i < role.op.modules.size(); ++i) {
      const Module& module = role.op.modules[i];
      if (std::any_of(fragments.begin(), fragments.end(),
                      [&](const Fragment& seen) { return seen.module.digest == module.digest; })) {
        continue;
      }
      Fragment fragment{i == 0 ? fmt::format("operator {}", role.op.name)
                               : fmt::format("module {} of operator {}", i - 1, role.op.name),
                        std::nullopt, module};
      if (module.format == CodeFormat::kSource) {
        fragment.request = source_request(module, fragment.name, program);
      }
      fragments.push_back(std::move(fragment));
    }
  }
  if (!forwarders.empty()) {
    fragments.push_back(
        {"forwarders",
         CompileRequest{
             "forwarders", forwarders, CompileRequest::Kind::kLight, program.skeleton.target, {}}});
  }
  return fragments;
}

// Each kernel is linked on its own, side by side: nvJitLink scales over threads.
std::vector<Image> link_kernels(const Program& program, std::span<const LinkInput> inputs,
                                bool with_ptx) {
  ++links;
  std::vector<std::future<Image>> pending;
  for (const std::string& kernel : program.kernels) {
    const auto how =
        pending.empty() ? std::launch::deferred : std::launch::async | std::launch::deferred;
    pending.push_back(std::async(how, [&] {
      Image image = link(inputs, program.skeleton.target, kernel);
      if (with_ptx) image.ptx = link_to_ptx(inputs, program.skeleton.target, kernel);
      return image;
    }));
  }
  std::vector<Image> images(pending.size());
  for (size_t i = 0; i < pending.size(); ++i) images[i] = pending[i].get();
  return images;
}

void add_link_options(const Program& program, Hasher& hasher) {
  for (const std::string& kernel : program.kernels) {
    for (const std::string& option : link_options(program.skeleton.target, kernel))
      hasher.add(option);
  }
}

std::string encode(const std::vector<Image>& images) {
  json list;
  for (const Image& image : images) {
    const Resources& used = image.resources;
    list.push_back({image.kernel, json::binary({image.cubin.begin(), image.cubin.end()}),
                    used.registers, used.shared_bytes, used.stack_bytes, image.ptx});
  }
  std::string bytes;
  json::to_cbor(list, bytes);
  return bytes;
}

std::vector<Image> decode(const std::string& bytes) {
  std::vector<Image> images;
  for (const json& entry : json::from_cbor(bytes)) {
    const json::binary_t& cubin = entry.at(1).get_binary();
    images.push_back({entry.at(0),
                      {cubin.begin(), cubin.end()},
                      {entry.at(2), entry.at(3), entry.at(4)},
                      entry.at(5)});
  }
  return images;
}

}  // namespace

std::string Role::declaration() const {
  return fmt::format(
      "extern \"C\" __device__ void {}(const void* state, const void* a, const void* b, void* out)",
      symbol);
}

Digest Program::digest() const {
  Hasher hasher;
  hasher.add(skeleton.digest());
  for (const Role& role : roles) hasher.add(role.symbol).add(role.arguments).add(role.op.digest);
  add_link_options(*this, hasher);
  return hasher.digest();
}

Built build_program(const Program& program, bool with_ptx) {
  // The key is made of the fragments' keys, not of their code, so that a hit reads one entry.
  const std::vector<Fragment> fragments = fragments_of(program);
  Hasher hasher;
  hasher.add("images as CBOR, 2").add(with_ptx).add(toolchain().digest);
  for (const Fragment& fragment : fragments) hasher.add(fragment.key());
  add_link_options(program, hasher);

  Store& store = Store::instance();
  ServedBy served_by = ServedBy::kLink;
  const Store::Fetched fetched = store.get(hasher.digest(), [&] {
    // The operators go first, so that an error in one comes before the skeleton's cost.
    std::vector<Bytes> code(fragments.size());
    std::vector<LinkInput> inputs(fragments.size());
    for (size_t i = fragments.size(); i-- > 0;) {
      const Fragment& fragment = fragments[i];
      code[i] = fragment.module.code;
      if (const auto& request = fragment.request) {
        const auto compiled =
            store.get(fragment.key(), [&] { return compile_to_lto_ir(*request); });
        code[i] = compiled.bytes;
        if (i == 0 && compiled.tier == Store::Tier::kProduced) served_by = ServedBy::kCompile;
      }
      inputs[i] = {fragment.name, *code[i], fragment.module.format == CodeFormat::kPtx};
    }
    return encode(link_kernels(program, inputs, with_ptx));
  });
  if (fetched.tier == Store::Tier::kMemory) served_by = ServedBy::kMemory;
  if (fetched.tier == Store::Tier::kDisk) served_by = ServedBy::kDisk;
  return {decode(*fetched.bytes), served_by};
}

uint64_t link_count() { return links; }

}  // namespace wf
