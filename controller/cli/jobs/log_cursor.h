#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.h"

namespace shunter::cli {

// Reads one container's log, with timestamps, over any number of requests, and gives each line once. No I/O.
//
// A request can start only at a whole second, and the times of standard output and standard error are not quite in
// order. So each one starts a little early, and the lines that were seen are recognised.
class LogCursor {
 public:
  // Call it before each request, which must ask for the lines since that time. It drops an unfinished line.
  std::optional<Time> Resume();
  // The new lines that the piece completes, without their times.
  std::vector<std::string> Feed(std::string_view piece);
  // At the log's end: its last line, if that has no line break.
  std::vector<std::string> Finish() { return Feed(partial_.empty() ? "" : "\n"); }

 private:
  std::optional<std::string> Take(std::string_view line);
  std::optional<Time> Since() const;

  std::string partial_;
  std::multimap<Time, size_t> recent_;  // The hashes of the lines since Since().
  std::multiset<size_t> expected_;      // Those that this request has yet to repeat.
  bool in_step_ = true;
};

}  // namespace shunter::cli
