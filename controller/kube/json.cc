#include "kube/json.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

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
  Outline(std::string_view text, std::span<const std::string> unread) : text_(text), unread_(unread) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '"') {
        key_at_ = at;
        key_ = StringAt(text, at);
        at += key_.size() - 1;
      } else if (text[at] == '{' || text[at] == '[') {
        Open(at);
      } else if (text[at] == '}' || text[at] == ']') {
        Close(at);
      }
    }
  }

  bool too_deep() const { return too_deep_; }

  std::string WithoutSkipped() const {
    std::string kept;
    kept.reserve(text_.size());
    size_t from = 0;
    for (const auto& [begin, end] : skipped_) {
      if (from < begin) kept += Trim(text_.substr(from, begin - from));
      from = end;
      if (text_[begin] != '"') {  // A value that is too deep, not a whole member.
        kept += "null";
        continue;
      }
      // One of the commas beside the member goes with it.
      if (kept.ends_with(',')) {
        kept.pop_back();
      } else if (Trim(text_.substr(end)).starts_with(',')) {
        from = text_.find(',', end) + 1;
      }
    }
    return kept += text_.substr(from);
  }

 private:
  void Open(size_t at) {
    ++depth_;
    too_deep_ = too_deep_ || depth_ > kMaxJsonDepth;
    if (skip_depth_ == 0 && depth_ > kMaxJsonDepth) {
      skip_depth_ = depth_;
      skip_begin_ = at;
    }
    if (skip_depth_ != 0 || key_.empty()) return;
    const std::string_view name = key_.substr(1, key_.size() - 2);
    // In a watch event, the object's metadata is one level further down.
    if (depth_ <= 3 && metadata_depth_ == 0 && name == "metadata") metadata_depth_ = depth_;
    const bool managed = metadata_depth_ > 0 && depth_ == metadata_depth_ + 1 && name == "managedFields";
    if (!(managed && text_[at] == '[') && std::ranges::find(unread_, name) == unread_.end()) return;
    const size_t key_end = key_at_ + key_.size();
    if (Trim(text_.substr(key_end, at - key_end)) != ":") return;
    skip_depth_ = depth_;
    skip_begin_ = key_at_;
  }

  void Close(size_t at) {
    if (skip_depth_ != 0 && depth_ == skip_depth_) {
      skipped_.emplace_back(skip_begin_, at + 1);
      skip_depth_ = 0;
    }
    if (depth_-- == metadata_depth_) metadata_depth_ = 0;
  }

  std::string_view text_;
  std::span<const std::string> unread_;
  std::string_view key_;  // The last string, which before a member's opening bracket is its key.
  size_t key_at_ = 0;
  int depth_ = 0;
  bool too_deep_ = false;
  // Each is 0 while outside such a value.
  int metadata_depth_ = 0;
  int skip_depth_ = 0;
  size_t skip_begin_ = 0;
  std::vector<std::pair<size_t, size_t>> skipped_;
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

}  // namespace

Result<json> ParseJson(std::string_view text) {
  if (Outline(text, {}).too_deep()) return Error(fmt::format("JSON nested more than {} deep", kMaxJsonDepth));
  return Parse(text);
}

Result<json> ParseObject(std::string_view text, std::span<const std::string> unread) {
  return Parse(Outline(text, unread).WithoutSkipped());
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
