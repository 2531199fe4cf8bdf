#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/status.h"
#include "placement/supply.h"

namespace shunter::placement {

// Why a choice was passed over. Where a job's choices differ, the earliest here names its state.
enum class Refusal : uint8_t {
  kUnknownAccelerator,
  kUnknownPool,
  kConcurrencyLimit,
  kQuotaExceeded,
  kCreateRefused,
  kOutOfStock,
  kScheduleTimeout,
  kKubeletRejected,
  kPoolLimit,
  kReserved,
  kNodesHeld,
  kInsufficientCapacity,
  kTierNotAllowed,
  kNoMatchingNodes,
  kHoldingOut,
};
inline constexpr auto kRefusalNames = std::to_array<std::string_view>(
    {"UnknownAccelerator", "UnknownPool", "ConcurrencyLimit", "QuotaExceeded", "CreateRefused", "OutOfStock",
     "ScheduleTimeout", "KubeletRejected", "PoolLimit", "Reserved", "NodesHeld", "InsufficientCapacity",
     "TierNotAllowed", "NoMatchingNodes", "HoldingOut"});

inline std::string_view NameOf(Refusal refusal) { return kRefusalNames.at(static_cast<size_t>(refusal)); }

// The outcome for one choice in one pool, or in none when no pool has its devices.
struct Finding {
  int choice = 0;
  Supply supply;
  Refusal refusal = Refusal::kNoMatchingNodes;
  std::string text;  // Such as "h100: needs 4 nodes with 8 free, 3 have them".
  bool operator==(const Finding&) const = default;
};

struct Plan {
  int choice = 0;
  Supply supply;
  std::vector<std::string> nodes;  // By rank.
  api::Admission admission;        // The caller sets its number.
  std::vector<api::Victim> victims;
  bool operator==(const Plan&) const = default;
};

struct Verdict {
  std::optional<Plan> plan;
  std::vector<Finding> findings;  // All that was passed over, in the order it was tried.
  std::optional<Time> retry_at;   // When time alone may change the answer.
  bool holds_nodes = false;
  bool for_any_tenant = true;  // No finding depends on who asked.

  // The first needs at least one finding.
  Refusal MainRefusal() const;
  std::string Summary() const;
  bool operator==(const Verdict&) const = default;
};

}  // namespace shunter::placement
