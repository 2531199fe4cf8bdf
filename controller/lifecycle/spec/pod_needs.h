#pragma once

#include <optional>
#include <vector>

#include "api/pod.h"

namespace shunter::lifecycle {

// What the scheduler and the quotas read of a pod.
struct PodNeeds {
  api::Resources requests;
  api::Resources limits;
  std::vector<api::Toleration> tolerations;  // The lasting ones.
  api::StringMap node_selector;
  std::optional<api::NodeSelector> affinity;
  int preempts_below = 0;  // Never above 0: only placeholders are counted on to give way.
  bool own_scheduler = false;
  bool has_claims = false;
  bool unseen_constraints = false;  // No plan can check them.
  api::StringMap quota_scopes;      // Those that it meets, as labels.

  bool operator==(const PodNeeds&) const = default;
};

PodNeeds NeedsOf(const api::PodSpec& spec);

// Whether a term of `pod` is about `peer`.
bool Selects(const api::PodAffinityTerm& term, const api::ObjectMeta& pod, const api::ObjectMeta& peer);

}  // namespace shunter::lifecycle
