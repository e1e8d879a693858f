#include "model/document.h"

#include <cmath>
#include <fstream>
#include <set>
#include <sstream>

namespace wf {
namespace {

using nlohmann::json;

// Of a cause, which may quote the input.
constexpr size_t kMaxCause = 200;
// Of a file's name, and of a place in a document.
constexpr size_t kMaxPath = 200;

// A pass before the parse. It finds what the parser would let through, and gives every fault a
// line.
class Inspector final : public json::json_sax_t {
 public:
  Inspector(const std::string& text, std::string_view name)
      : text_(text), name_(name), stream_(text) {}

  void run() {
    // The parser would take it for the end.
    if (const size_t nul = text_.find('\0'); nul != std::string::npos)
      stop(nul + 1, "a NUL byte; the text must be UTF-8");
    json::sax_parse(stream_, this);
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(int64_t) override { return true; }
  bool number_unsigned(uint64_t) override { return true; }
  bool number_float(double, const std::string&) override { return true; }
  bool string(std::string&) override { return true; }
  bool binary(json::binary_t&) override { return true; }
  bool start_object(size_t size) override { return start_array(size); }
  bool end_object() override { return end_array(); }

  bool start_array(size_t) override {
    if (open_.size() == kMaxDocumentDepth) {
      stop(stream_.tellg(), fmt::format("nesting is above the limit of {}", kMaxDocumentDepth),
           Status::kLimitExceeded);
    }
    open_.emplace_back();
    return true;
  }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(std::string& key) override {
    if (open_.back().insert(key).second) return true;
    stop(stream_.tellg(), fmt::format("the key {:?} appears twice", excerpt(key)));
  }
  bool parse_error(size_t read, const std::string&, const json::exception& error) override {
    // What comes first is the exception's number and, for most, the place.
    const std::string_view what = error.what();
    stop(read, what.substr(what.find(what.starts_with("[json.exception.parse") ? ": " : "] ") + 2));
  }

 private:
  [[noreturn]] void stop(size_t read, std::string_view cause,
                         Status status = Status::kInvalidArgument) const {
    const std::string_view before = text_.substr(0, std::max<size_t>(read, 1) - 1);
    fail(status, "{}:{}:{}: {}", name_, std::count(before.begin(), before.end(), '\n') + 1,
         before.size() - before.rfind('\n'), excerpt(cause, kMaxCause));
  }

  std::string_view text_;
  std::string_view name_;
  std::istringstream stream_;
  std::vector<std::set<std::string>> open_;  // the keys of each object or array that is open
};

void check_length(uint64_t size, uint64_t limit, std::string_view name) {
  if (size > limit) fail(Status::kLimitExceeded, "{} is above the limit of {} bytes", name, limit);
}

bool same_letters(std::string_view a, std::string_view b) {
  return a.size() == b.size() && lower_case(a) == lower_case(b);
}

// Returns whether `wanted` lies within `value`. If so, `steps` gets the way there, last step first.
bool find_path(const json& value, const json* wanted, std::vector<std::string>& steps) {
  if (&value == wanted) return true;
  if (!value.is_structured()) return false;
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (!find_path(*item, wanted, steps)) continue;
    steps.push_back(value.is_object() ? "." + excerpt(item.key())
                                      : fmt::format("[{}]", item - value.begin()));
    return true;
  }
  return false;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lower;
}

std::string read_whole(const std::filesystem::path& file, uint64_t limit) {
  std::error_code not_regular;
  const uint64_t size = std::filesystem::file_size(file, not_regular);
  if (!not_regular) check_length(size, limit, file.native());
  std::ifstream in(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 16384> chunk; in.read(chunk.data(), chunk.size()).gcount() > 0;) {
    check_length(bytes.append(chunk.data(), in.gcount()).size(), limit, file.native());
  }
  if (!in.eof())
    invalid("{}: {}", excerpt(file.native(), kMaxPath), std::generic_category().message(errno));
  return bytes;
}

json parse_document(const std::string& text, std::string_view name) {
  check_length(text.size(), kMaxDocumentBytes, name);
  Inspector(text, name).run();
  return json::parse(text);
}

std::optional<Node> Node::find(const std::string& key) const {
  expect(value_->is_object(), "an object");
  if (const auto exact = value_->find(key); exact != value_->end()) return child(*exact);
  std::optional<Node> found;
  for (const auto& member : value_->items()) {
    if (!same_letters(member.key(), key)) continue;
    if (found) refuse(fmt::format("the key {:?} appears twice", excerpt(key)));
    found = child(member.value());
  }
  return found;
}

Node Node::operator[](const std::string& key) const {
  std::optional<Node> found = find(key);
  if (!found) refuse(fmt::format("the key {:?} is missing", excerpt(key)));
  return std::move(*found);
}

std::vector<std::pair<std::string, Node>> Node::members() const {
  expect(value_->is_object(), "an object");
  std::vector<std::pair<std::string, Node>> all;
  for (const auto& member : value_->items()) all.emplace_back(member.key(), child(member.value()));
  return all;
}

void Node::allow_only(const std::vector<const char*>& keys) const {
  expect(value_->is_object(), "an object");
  std::set<std::string> seen;
  for (const auto& member : value_->items()) {
    const std::string key = lower_case(member.key());
    if (std::find(keys.begin(), keys.end(), key) == keys.end()) {
      refuse(fmt::format("the key {:?} is not one of {}", excerpt(member.key()),
                         fmt::join(keys, ", ")),
             Status::kUnsupported);
    }
    if (!seen.insert(key).second) refuse(fmt::format("the key {:?} appears twice", key));
  }
}

int64_t Node::version(int64_t newest) const {
  const int64_t given = (*this)["version"].integer(1, INT32_MAX);
  if (given <= newest) return given;
  refuse(fmt::format("format version {} is too new: this release reads up to {}", given, newest),
         Status::kUnsupported);
}

std::vector<Node> Node::items() const {
  expect(value_->is_array(), "an array");
  std::vector<Node> all;
  for (const json& item : *value_) all.push_back(child(item));
  return all;
}

const std::string& Node::text() const {
  expect(value_->is_string(), "a string");
  const auto& text = value_->get_ref<const std::string&>();
  if (text.find('\0') != std::string::npos) refuse("the string holds a NUL");
  return text;
}

bool Node::boolean() const {
  expect(value_->is_boolean(), "true or false");
  return *value_;
}

std::optional<int64_t> Node::whole_number() const {
  if (!value_->is_number()) return std::nullopt;
  if (value_->is_number_float()) {
    // From 2^53 on, the parser may have rounded it.
    const double number = *value_;
    if (number != std::trunc(number) || std::abs(number) >= 0x1p53) return std::nullopt;
  } else if (value_->is_number_unsigned() && value_->get<uint64_t>() > INT64_MAX) {
    return std::nullopt;
  }
  return value_->get<int64_t>();
}

int64_t Node::integer(int64_t least, int64_t most) const {
  expect(value_->is_number(), "an integer");
  const std::optional<int64_t> number = whole_number();
  if (!number || *number < least || *number > most)
    refuse(fmt::format("{} is not an integer from {} to {}", value_->dump(), least, most));
  return *number;
}

int32_t Node::choice(Names names) const {
  const auto found = std::find(names.begin(), names.end(), lower_case(text()));
  if (found != names.end()) return static_cast<int32_t>(found - names.begin());
  refuse(fmt::format("{:?} is not one of {}", excerpt(text()), fmt::join(names, ", ")),
         Status::kUnsupported);
}

std::string Node::place() const {
  std::vector<std::string> steps;
  find_path(*document_->root, value_, steps);
  if (steps.empty()) return document_->name;
  const std::string path = fmt::format("{}", fmt::join(steps.rbegin(), steps.rend(), ""));
  return fmt::format("{}: {}", document_->name, excerpt(path, kMaxPath));
}

void Node::refuse(std::string_view cause, Status status) const {
  fail(status, "{}: {}", place(), cause);
}

Node Node::child(const json& value) const {
  Node next = *this;
  next.value_ = &value;
  return next;
}

void Node::expect(bool holds, std::string_view kind) const {
  if (!holds) refuse(fmt::format("expected {}, found {}", kind, value_->type_name()));
}

}  // namespace wf
