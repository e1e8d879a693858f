// A file of named descs. docs/formats.md gives its form.
#pragma once

#include "library.h"

namespace wf {

class Manifest {
 public:
  Manifest(const std::string& file, const std::string& text);
  explicit Manifest(const std::string& file)
      : Manifest(file, read_whole(file, kMaxDocumentBytes)) {}
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;

  // The plan `name`, or all if it is empty.
  std::vector<std::pair<std::string, Node>> plans(const std::string& name) const;
  // The plan `name`, or the only one if it is empty.
  Node plan(const std::string& name) const;
  // `given`, else the manifest's, else the GPU's.
  std::vector<uint32_t> archs(const std::vector<uint32_t>& given) const;

  // The files that operators name are found from the manifest's folder.
  OwnedPlan build(const Node& desc, uint32_t arch) const;

 private:
  std::filesystem::path folder_;
  Json parsed_;
  Node root_;
  std::vector<uint32_t> archs_;
};

}  // namespace wf
