#pragma once

#include <map>
#include <span>
#include <string>

#include "placement/books.h"
#include "placement/demand.h"
#include "placement/verdict.h"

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

// What the decisions of one round of the queue share. Its owner drops what a change has outdated.
struct Memo {
  // An option on a supply, for a priority, with or without regard to holds.
  using Question = std::tuple<const Option*, const Stock*, int, bool>;

  std::map<const Stock*, Outlook> outlooks;
  std::map<Question, Finding> shortages;

  const Outlook& OutlookOf(const Books& books, const Stock& stock, Time now) {
    const auto known = outlooks.find(&stock);
    return (known != outlooks.end() ? known : outlooks.emplace(&stock, books.forward().OutlookOf(stock, now)).first)
        ->second;
  }
};

// The books as one decision sees them.
struct Ledger {
  const Books& books;
  Time now;
  std::string job;  // The one that asks. What it already holds counts against no promise or limit.
  Tenant tenant;
  NodeAmounts taken;  // Beyond the books. Negative for what the job may use again.
  std::span<const Hold> holds;
  Memo* memo = nullptr;  // Only for a job that holds nothing.

  // A Guaranteed job has no need to keep Spot jobs out, and a Spot job has no right to keep Guaranteed ones out.
  bool IsBoundBy(const Hold& hold, api::Tier tier) const {
    return hold.tier == tier && hold.priority >= tenant.priority && hold.job != job;
  }
};

}  // namespace shunter::placement
