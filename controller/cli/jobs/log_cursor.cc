#include "cli/jobs/log_cursor.h"

namespace shunter::cli {

std::optional<Time> LogCursor::Since() const {
  return recent_.empty() ? std::nullopt : std::optional(WholeSeconds(recent_.rbegin()->first) - Seconds(1));
}

std::optional<Time> LogCursor::Resume() {
  partial_.clear();
  expected_.clear();
  for (const auto& [time, hash] : recent_) expected_.insert(hash);
  in_step_ = recent_.empty();
  return Since();
}

std::vector<std::string> LogCursor::Feed(std::string_view piece) {
  std::vector<std::string> lines;
  for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
    if (auto line = Take(partial_.append(piece.substr(0, end)))) lines.push_back(std::move(*line));
    partial_.clear();
    piece.remove_prefix(end + 1);
  }
  partial_.append(piece);
  return lines;
}

std::optional<std::string> LogCursor::Take(std::string_view line) {
  const size_t space = line.find(' ');
  const auto time = ParseTime(line.substr(0, space));
  // The kubelet's own complaints have no time.
  if (!time) return std::nullopt;
  const size_t hash = std::hash<std::string_view>()(line);
  const bool repeated = !expected_.extract(hash).empty();
  // The runtime stores a long line in pieces, so a request may begin with the end of one. Its time may be a little
  // past that of the lines after it.
  const bool remnant = !in_step_ && *time <= recent_.rbegin()->first + Duration(100);
  in_step_ = in_step_ || repeated || !remnant;
  if (repeated || remnant) return std::nullopt;
  recent_.emplace(*time, hash);
  recent_.erase(recent_.begin(), recent_.lower_bound(*Since()));
  return std::string(space == std::string_view::npos ? "" : line.substr(space + 1));
}

}  // namespace shunter::cli
