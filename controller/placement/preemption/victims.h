#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "placement/fit/fit.h"

// Who may be evicted, and what that costs. The search in eviction.cc finds the victims that cost least.
namespace shunter::placement {

// Whether this gang may evict anyone.
bool MayEvict(const Inquiry& inquiry);
bool MayBeEvicted(const Holding& holding, const Inquiry& inquiry);

// Their pods are not pinned, and the scheduler would give them whatever an eviction frees. So they go too.
std::vector<const Holding*> OthersAwaitingNodes(const Inquiry& inquiry);

struct Tenancy {
  const Holding* holding = nullptr;
  bool going = false;   // It is leaving already, so that taking its place costs nothing.
  int64_t devices = 0;  // What its eviction costs, wherever they are.

  static Tenancy Of(const Holding& holding, const Books& books);
  Duration Age() const { return -holding->tenure.admission.time.time_since_epoch(); }
  auto FirstToGo() const {
    return std::tuple<bool, int, int64_t, Duration, const std::string&>(!going, holding->tenure.admission.priority,
                                                                        devices, Age(), holding->job);
  }
};

// What a set of victims loses. The least is best.
struct Harm {
  int priority = INT32_MIN;  // The highest.
  int64_t devices = 0;
  Duration age = Duration::min();  // Of the oldest.
  int jobs = 0;

  Harm With(const Tenancy& victim) const {
    if (victim.going) return *this;
    return {std::max(priority, victim.holding->tenure.admission.priority), devices + victim.devices,
            std::max(age, victim.Age()), jobs + 1};
  }
  auto operator<=>(const Harm&) const = default;
};

}  // namespace shunter::placement
