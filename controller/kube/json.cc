#include "kube/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace shunter::kube {
namespace {

using nlohmann::json;

constexpr size_t kNone = std::string_view::npos;

// The quoted string that starts at `open`, or all the rest if it never ends.
std::string_view StringAt(std::string_view text, size_t open) {
  for (size_t close = text.find('"', open + 1); close != kNone; close = text.find('"', close + 1)) {
    const size_t backslashes = close - 1 - text.find_last_not_of('\\', close - 1);
    if (backslashes % 2 == 0) return text.substr(open, close - open + 1);
  }
  return text.substr(open);
}

// What one quick pass over the brackets tells. It leaves judging the syntax to the parser.
class Outline {
 public:
  explicit Outline(std::string_view text) : text_(text) {
    for (size_t at = 0; at < text.size() && !too_deep(); ++at) {
      if (text[at] == '"') {
        key_at_ = at;
        key_ = StringAt(text, at);
        at += key_.size() - 1;
      } else if (text[at] == '{' || text[at] == '[') {
        Open();
      } else if (text[at] == '}' || text[at] == ']') {
        Close(at);
      }
    }
  }

  bool too_deep() const { return depth_ > kMaxJsonDepth; }

  std::string WithoutManagedFields() const {
    if (skip_end_ == kNone) return std::string(text_);
    std::string_view before = Trim(text_.substr(0, skip_begin_));
    std::string_view after = Trim(text_.substr(skip_end_));
    if (before.ends_with(',')) {
      before.remove_suffix(1);
    } else if (after.starts_with(',')) {
      after.remove_prefix(1);
    }
    return std::string(before).append(after);
  }

 private:
  void Open() {
    ++depth_;
    // In a watch event, the object's metadata is one level further down.
    if (depth_ <= 3 && metadata_depth_ == 0 && key_ == R"("metadata")") metadata_depth_ = depth_;
    if (InMetadataMember() && skip_begin_ == kNone && key_ == R"("managedFields")") skip_begin_ = key_at_;
  }

  void Close(size_t at) {
    if (InMetadataMember() && skip_begin_ != kNone && skip_end_ == kNone) skip_end_ = at + 1;
    if (depth_-- == metadata_depth_) metadata_depth_ = 0;
  }

  bool InMetadataMember() const { return metadata_depth_ > 0 && depth_ == metadata_depth_ + 1; }

  std::string_view text_;
  std::string_view key_;  // The last string, which before an opening bracket is its key.
  size_t key_at_ = 0;
  int depth_ = 0;
  int metadata_depth_ = 0;
  size_t skip_begin_ = kNone;
  size_t skip_end_ = kNone;
};

Result<json> Parse(std::string_view text) {
  try {
    return json::parse(text);
  } catch (const json::parse_error& error) {
    return Error(fmt::format("not valid JSON at byte {}", error.byte));
  } catch (const json::out_of_range&) {
    return Error("a number in the JSON is out of range");
  }
}

std::unexpected<std::string> TooDeep() { return Error(fmt::format("JSON nested more than {} deep", kMaxJsonDepth)); }

}  // namespace

Result<json> ParseJson(std::string_view text) {
  if (Outline(text).too_deep()) return TooDeep();
  return Parse(text);
}

Result<json> ParseObject(std::string_view text) {
  const Outline outline(text);
  if (outline.too_deep()) return TooDeep();
  return Parse(outline.WithoutManagedFields());
}

std::string DumpJson(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

const json& Member(const json& object, std::string_view key) {
  static const json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

std::string_view TextMember(const json& object, std::string_view key) {
  const json& member = Member(object, key);
  return member.is_string() ? member.get_ref<const std::string&>() : std::string_view();
}

}  // namespace shunter::kube
