#pragma once

#include <span>
#include <string>

#include "placement/books.h"
#include "placement/demand.h"

namespace shunter::placement {

// Nodes that drain for a job that has waited too long.
struct Hold {
  std::string job;
  Supply supply;
  api::Tier tier = api::Tier::kGuaranteed;
  int priority = 0;
  int64_t devices = 0;
  NodeAmounts nodes;
};

// The books as one decision sees them.
struct Ledger {
  const Books& books;
  Time now;
  std::string job;  // The one that asks. What it already holds counts against no promise or limit.
  Tenant tenant;
  NodeAmounts taken;  // Beyond the books. Negative for what the job may use again.
  std::span<const Hold> holds;

  // A Guaranteed job has no need to keep Spot jobs out, and a Spot job has no right to keep Guaranteed ones out.
  bool IsBoundBy(const Hold& hold, api::Tier tier) const {
    return hold.tier == tier && hold.priority >= tenant.priority && hold.job != job;
  }
};

}  // namespace shunter::placement
