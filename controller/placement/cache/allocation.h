#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/status.h"
#include "placement/flavor.h"
#include "placement/teams/usage.h"

namespace shunter::placement {

// A job may have a second allocation, which is always Spot: for an elastic job's workers above its least, and for the
// pods that a resize or a move leaves behind.
inline std::string BorrowedKeyOf(std::string_view job) { return std::string(job) + " (borrowed)"; }
inline std::array<std::string, 2> AllocationKeysOf(std::string_view job) {
  return {std::string(job), BorrowedKeyOf(job)};
}
// The job "namespace/name" that has the allocation with this key.
inline std::string_view OwnerOf(std::string_view key) { return key.substr(0, key.find(' ')); }

// The terms on which a job holds its nodes.
struct AllocationTerms {
  api::Admission admission;
  Flavor flavor;                          // Where its charges and its nodes to come belong.
  std::optional<Time> end;                // Its time limit or its deadline, and then its grace period.
  std::optional<Time> expected_end;       // By its own reports. Only a forecast goes by that.
  std::optional<Time> deletion_deadline;  // The last, once all of its pods have one.
  std::optional<Time> protected_until;    // By its pool's `minRunSeconds`.
  std::string group;                      // Its concurrency group, as "namespace/group".
  std::vector<api::Victim> victims;       // While there are any, it is only nominated for what they still hold.
  bool leaving = false;                   // It has no plan, and its pods are going.
  bool stuck = false;                     // They should have gone long ago, so nobody can count on their devices.
  bool podless = false;                   // It has a plan and no pods yet, so no quota counts it.
  int pod_priority = 0;                   // The lowest of its pods', if that is negative.

  bool IsSpot() const { return admission.tier == api::Tier::kSpot; }
  bool IsPreempting() const { return !victims.empty(); }
  Seconds GraceIfEvicted() const { return std::min(admission.grace, api::kMaxSpotGrace); }
  // When others can count on its devices without evicting it. That may be never.
  Time FreeBy() const { return stuck ? Time::max() : deletion_deadline.value_or(end.value_or(Time::max())); }
  bool operator==(const AllocationTerms&) const = default;
};

// What one job has in the cache.
struct Allocation {
  std::string key;  // "namespace/name", or BorrowedKeyOf() that.
  Footprint footprint;
  AllocationTerms terms;
  std::map<Flavor, int64_t> devices;  // Those on nodes to come too.
  UseRate rate;

  std::string_view ns() const { return std::string_view(key).substr(0, key.find('/')); }
  std::string_view owner() const { return OwnerOf(key); }
  bool IsBorrowed() const { return owner() != key; }
  const api::Resources& On(std::string_view node) const { return AmountsOn(footprint.nodes, node); }
  // FreeBy(), for a job that may not evict these. Past its limit, one of them would run on.
  Time FreeFor(const std::vector<std::string>& not_evicted) const {
    const bool stays = !terms.leaving && !terms.admission.fails_at_limit && std::ranges::count(not_evicted, key) > 0;
    return stays ? Time::max() : terms.FreeBy();
  }
  api::Victim AsVictim() const {
    return {key, terms.admission.number, terms.admission.time, terms.GraceIfEvicted(), !terms.IsSpot()};
  }
};

// How long their preemptor may have to wait.
inline Seconds GraceOf(const std::vector<api::Victim>& victims) {
  return victims.empty() ? Seconds() : std::ranges::max(victims, {}, &api::Victim::grace).grace;
}

}  // namespace shunter::placement
