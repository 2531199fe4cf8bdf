#include "kube/watch/splitters.h"

#include "base/text.h"

namespace shunter::kube {
namespace {

// Inside the list's own braces and the brackets of "items".
constexpr int kItemsDepth = 2;

}  // namespace

bool LineSplitter::Feed(std::string_view piece, const PartReader& reader) {
  for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    std::string_view line = piece.substr(0, end);
    if (!partial_.empty()) line = partial_.append(line);
    if (!Trim(line).empty() && !reader(line)) return false;
    partial_.clear();
    piece.remove_prefix(end + 1);
  }
  return partial_.append(piece).size() <= kMaxObjectBytes;
}

bool ListSplitter::Feed(std::string_view piece, const PartReader& reader) {
  size_t from = 0;
  while (true) {
    const size_t at = NextBracket(piece, from);
    const bool in_item = in_items_ && depth_ > kItemsDepth;
    std::string& text = in_item ? item_ : envelope_;
    if (text.append(piece.substr(from, at - from)).size() > kMaxObjectBytes) return false;
    if (at == piece.size()) return true;
    from = at + 1;

    const char bracket = piece[at];
    if (depth_ == 1) in_items_ = bracket == '[' && AtItemsKey();
    depth_ += bracket == '{' || bracket == '[' ? 1 : -1;
    (in_item || (in_items_ && depth_ > kItemsDepth) ? item_ : envelope_) += bracket;
    if (in_item && depth_ == kItemsDepth) {
      if (!reader(item_)) return false;
      item_.clear();
      envelope_ += '0';
    }
  }
}

size_t ListSplitter::NextBracket(std::string_view piece, size_t from) {
  for (; from < piece.size(); ++from) {
    const char letter = piece[from];
    if (escaped_) {
      escaped_ = false;
    } else if (letter == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = letter == '\\';
    } else if (letter == '{' || letter == '}' || letter == '[' || letter == ']') {
      break;
    }
  }
  return from;
}

bool ListSplitter::AtItemsKey() const {
  const std::string_view text = envelope_;
  return text.substr(0, text.find_last_not_of(" \t\r\n:") + 1).ends_with(R"("items")");
}

}  // namespace shunter::kube
