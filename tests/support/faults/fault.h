#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The faults that a scenario must survive, whatever plays the cluster.
namespace shunter::faults {

enum class Kind : uint8_t {
  kKillBefore,   // The operator dies, and the write never reaches the server. Another starts.
  kKillAfter,    // The write is applied, and the operator dies before the reply.
  kLostReply,    // The write is applied, and the connection breaks.
  kConflict,     // 409 Conflict, and the write is not applied.
  kThrottled,    // 429 with Retry-After, and the write is not applied.
  kServerError,  // 500, and the write is not applied.
  kWatchLags,    // From this write on, one watch runs behind the others for a while.
  kWatchCut,     // The watch's next event breaks off in the middle.
  kWatchGone,    // In place of its next event the watch gets 410, so the operator must list again.
};
inline constexpr auto kKindNames = std::to_array<std::string_view>(
    {"kill-before", "kill-after", "lost-reply", "409", "429", "500", "watch-lags", "watch-cut", "watch-410"});

inline std::string_view NameOf(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)); }
inline bool HitsAWatch(Kind kind) { return kind >= Kind::kWatchLags; }

// One fault in one run.
struct Fault {
  Kind kind = Kind::kKillBefore;
  int write = 0;      // Which of the operator's writes it meets, from 0. The Lease's do not count.
  std::string watch;  // The resource's plural, such as "pods", if it hits a watch.

  bool operator==(const Fault&) const = default;
};

// "lost-reply@3" or "watch-lags@3:pods", and back.
std::string Format(const Fault& fault);
std::optional<Fault> ParseFault(std::string_view text);

// Every kind at each of a clean run's `writes`, and those that hit a watch once for each of `watches`.
std::vector<Fault> EveryFault(int writes, const std::vector<std::string>& watches);

}  // namespace shunter::faults
