#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace shunter::kube {

// Well above what etcd will store.
inline constexpr size_t kMaxObjectBytes = size_t{16} << 20U;

// Takes one whole part of a body. Returning false stops the splitter.
using PartReader = std::function<bool(std::string_view)>;

// Cuts a watch into lines as its pieces arrive. An unfinished last line is never handed over.
class LineSplitter {
 public:
  // False if `reader` said so, or if a line is longer than kMaxObjectBytes.
  bool Feed(std::string_view piece, const PartReader& reader);

 private:
  std::string partial_;
};

// Cuts the objects out of a list's "items" as its pieces arrive, so that a page is never held whole.
class ListSplitter {
 public:
  // False if `reader` said so, or if an item or the envelope is longer than kMaxObjectBytes.
  bool Feed(std::string_view piece, const PartReader& reader);

  // The list with a 0 in place of each item. It is valid JSON only if the list was whole.
  const std::string& envelope() const { return envelope_; }

 private:
  // The index of the next bracket outside a string, or the piece's size.
  size_t NextBracket(std::string_view piece, size_t from);
  bool AtItemsKey() const;

  std::string envelope_;
  std::string item_;
  int depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_items_ = false;
};

}  // namespace shunter::kube
