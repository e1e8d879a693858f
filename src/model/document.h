// JSON that comes from outside: manifests, tuning files and the index of a blob.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "model/error.h"

namespace wf {

inline constexpr uint64_t kMaxDocumentBytes = 16 << 20;
// The deepest desc, zips around a nested struct, has about 800 levels.
inline constexpr uint32_t kMaxDocumentDepth = 1024;

using Names = std::span<const char* const>;

std::string read_whole(const std::filesystem::path& file, uint64_t limit);

// Errors give `name`, the line, the column and the cause.
nlohmann::json parse_document(const std::string& text, std::string_view name);

// Of ASCII letters, whatever the locale.
std::string lower_case(std::string_view text);

// A value of a document that knows its place. Whatever is not as asked for is refused. Keys and
// names match in any letter case.
class Node {
 public:
  Node(const nlohmann::json& root, std::string name)
      : value_(&root),
        document_(std::make_shared<const Document>(Document{&root, std::move(name)})) {}

  const nlohmann::json& value() const { return *value_; }

  // Of an object.
  std::optional<Node> find(const std::string& key) const;
  Node operator[](const std::string& key) const;
  std::vector<std::pair<std::string, Node>> members() const;
  void allow_only(const std::vector<const char*>& keys) const;
  // Of the root of a file. Returns it, if this release can read it.
  int64_t version(int64_t newest) const;

  std::vector<Node> items() const;
  const std::string& text() const;
  bool boolean() const;
  // Nothing unless it is a whole number, which some programs write as 90.0.
  std::optional<int64_t> whole_number() const;
  int64_t integer(int64_t least, int64_t most) const;
  // The index of the string among `names`.
  int32_t choice(Names names) const;

  // Such as "plans.json: .plans.sum.parts[0]". It searches the document, so that a node need not
  // carry its path.
  std::string place() const;
  [[noreturn]] void refuse(std::string_view cause, Status status = Status::kInvalidArgument) const;

 private:
  struct Document {
    const nlohmann::json* root;
    std::string name;
  };

  Node child(const nlohmann::json& value) const;
  void expect(bool holds, std::string_view kind) const;

  const nlohmann::json* value_;
  std::shared_ptr<const Document> document_;
};

}  // namespace wf
