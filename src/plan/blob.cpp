#include "plan/blob.h"

#include <cstring>

#include "model/document.h"
#include "plan/policy.h"

namespace wf {
namespace {

using nlohmann::json;

constexpr uint64_t kBlobVersion = 1;
constexpr std::string_view kBlobMagic = "WARPPLAN";

// Then come the size of the index, the index, and the attachments that it points into.
struct BlobHeader {
  std::array<char, 8> magic;
  uint64_t version;
  uint64_t size;    // of the whole blob
  Digest checksum;  // of all that follows
};

// Returns what follows the header.
std::string_view checked_body(std::string_view bytes) {
  if (!bytes.starts_with(kBlobMagic.substr(0, bytes.size())))
    invalid("this is not a Warpfold blob: it does not start with {}", kBlobMagic);
  BlobHeader header{};
  if (bytes.size() < sizeof header + sizeof(uint64_t))
    invalid("the blob is truncated: it has only {} bytes", bytes.size());
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > kBlobVersion) {
    fail(Status::kUnsupported,
         "the blob's format version {} is too new: this release reads up to {}", header.version,
         kBlobVersion);
  }
  if (header.size != bytes.size()) {
    invalid("the blob is truncated or damaged: it has {} bytes, but its header says {}",
            bytes.size(), header.size);
  }
  bytes.remove_prefix(sizeof header);
  if (header.version == 0 || header.checksum != digest_of(bytes))
    invalid("the blob is damaged: its checksum does not match");
  return bytes;
}

std::string attachment(const Node& place, std::string_view attachments) {
  const int64_t at = place["at"].integer(0, std::ssize(attachments));
  return std::string(
      attachments.substr(at, place["size"].integer(1, std::ssize(attachments) - at)));
}

Compiled read_target(const Node& node, std::string_view attachments) {
  const auto number = [](const Node& given, int64_t least, int64_t most) {
    return static_cast<uint32_t>(given.integer(least, most));
  };
  checked_policies(node["tuned"]);
  Compiled target{
      number(node["arch"], kMinArch, kMaxArch), {node["tuned"].value()}, node["program"].text()};
  for (const auto& [query, answer] : node["cub"].members()) {
    target.policies.cub[query] = {number(answer["threads"], 1, 1024),
                                  number(answer["items"], 1, 1024),
                                  number(answer["vector"], 0, 1024)};
  }
  for (const Node& image : node["images"].items()) {
    target.images.push_back(
        {image["kernel"].text(),
         attachment(image["cubin"], attachments),
         {number(image["registers"], 0, 1024), number(image["shared_bytes"], 0, INT32_MAX),
          number(image["stack_bytes"], 0, INT32_MAX)}});
  }
  return target;
}

}  // namespace

std::string Blob::encode() const {
  std::string attachments;
  const auto attach = [&](const std::string& bytes) {
    attachments += bytes;
    return json{{"at", attachments.size() - bytes.size()}, {"size", bytes.size()}};
  };
  json index{{"release", release}, {"desc", recipe.desc}, {"code", json::object()}};
  for (const auto& [digest, code] : recipe.code) index["code"][digest] = attach(*code);
  for (const Compiled& target : targets) {
    json entry{{"arch", target.arch},
               {"tuned", target.policies.tuned},
               {"cub", json::object()},
               {"program", target.program}};
    for (const auto& [query, answer] : target.policies.cub)
      entry["cub"][query] = {{"threads", answer[0]}, {"items", answer[1]}, {"vector", answer[2]}};
    for (const Image& image : target.images) {
      entry["images"].push_back({{"kernel", image.kernel},
                                 {"cubin", attach(image.cubin)},
                                 {"registers", image.resources.registers},
                                 {"shared_bytes", image.resources.shared_bytes},
                                 {"stack_bytes", image.resources.stack_bytes}});
    }
    index["targets"].push_back(std::move(entry));
  }

  const std::string text = index.dump();
  const uint64_t index_size = text.size();
  if (index_size > kMaxDocumentBytes)
    fail(Status::kLimitExceeded, "the desc is above the limit of {} bytes", kMaxDocumentBytes);
  std::string bytes(sizeof(BlobHeader), '\0');
  bytes.append(reinterpret_cast<const char*>(&index_size), sizeof index_size);
  bytes.append(text).append(attachments);
  BlobHeader header{
      {}, kBlobVersion, bytes.size(), digest_of(std::string_view(bytes).substr(sizeof header))};
  kBlobMagic.copy(header.magic.data(), header.magic.size());
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

Blob Blob::decode(std::string_view bytes) {
  std::string_view body = checked_body(bytes);
  const uint64_t identity = digest_of(bytes.substr(0, sizeof(BlobHeader))).low;
  uint64_t index_size = 0;
  std::memcpy(&index_size, body.data(), sizeof index_size);
  body.remove_prefix(sizeof index_size);
  if (index_size > body.size()) invalid("the blob is damaged: its index passes its end");
  const json parsed = parse_document(std::string(body.substr(0, index_size)), "the blob");
  const Node index(parsed, "the blob");
  const std::string_view attachments = body.substr(index_size);

  Blob blob{static_cast<uint32_t>(index["release"].integer(0, UINT32_MAX)),
            {index["desc"].value()}};
  for (const auto& [digest, place] : index["code"].members())
    blob.recipe.code[digest] = std::make_shared<const std::string>(attachment(place, attachments));
  for (const Node& target : index["targets"].items())
    blob.targets.emplace_back(read_target(target, attachments)).identity = identity;
  if (blob.targets.empty()) index["targets"].refuse("there are none");
  return blob;
}

}  // namespace wf
