#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/status.h"
#include "placement/flavor.h"
#include "placement/refusal.h"

namespace shunter::placement {

// The outcome for one choice in one pool, or in none when no pool has its devices.
struct Rejection {
  int choice = 0;
  Flavor flavor;
  std::string request;  // The name of the devices that the choice asks for, if any.
  Refusal refusal;
  bool as_spot = false;  // Of a job with tier Auto, which has been refused as Guaranteed already.

  bool too_large = false;  // For the empty pool.

  const Reason& reason() const { return refusal.reason(); }
  bool operator==(const Rejection&) const = default;
};

struct Plan {
  int choice = 0;
  Flavor flavor;
  api::NodePlan nodes;       // By rank.
  api::Admission admission;  // The caller sets its number.
  std::vector<api::Victim> victims;
  bool backfills = false;  // It uses held nodes, and ends before their planned start.
  bool operator==(const Plan&) const = default;
};

struct Verdict {
  std::optional<Plan> plan;
  std::vector<Rejection> rejections;  // All that was passed over, in the order it was tried.
  std::optional<Time> retry_at;       // When time alone may change the answer.
  bool holds_nodes = false;
  bool start_is_planned = false;  // Later jobs cannot delay the estimated start.
  std::optional<Time> estimated_start;
  bool for_any_requester = true;  // No rejection depends on who asked.

  // The first needs at least one rejection.
  Reason MainReason() const;
  // Such as "h100: needs 4 nodes with 8 free, 3 have them; a100: ...".
  std::string Summary() const;
  bool operator==(const Verdict&) const = default;
};

}  // namespace shunter::placement
