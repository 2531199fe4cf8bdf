#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/policy.h"
#include "api/resources.h"
#include "api/scheduling.h"
#include "api/status.h"
#include "devices/request.h"
#include "placement/flavor.h"

namespace shunter::placement {

// How a gang lies in the network, beside the labels that all of it must share.
struct Topology {
  std::vector<api::Segment> segments;  // Widest first.
  std::string preferred;               // A label that counts as a level, even if the catalogue lacks it.
  bool unconstrained = false;
  // Set by the seating. That level then counts before all others, and otherwise last.
  bool preferred_holds_gang = false;

  auto operator<=>(const Topology&) const = default;
};

// What a gang needs under one of its job's choices.
struct Option {
  int choice = 0;
  std::optional<devices::DeviceRequest> devices;
  int workers = 1;
  api::Resources requests;  // For each worker, without its devices.
  api::Resources limits;
  std::vector<api::Toleration> tolerations;
  std::optional<Time> opens_at;  // Set while an earlier choice holds out.
  api::Tier tier = api::Tier::kGuaranteed;
  bool borrows = false;                  // It is the Spot twin of an earlier option with this choice, under tier Auto.
  std::vector<std::string> pools;        // Only these, in this order. Empty for any.
  std::vector<std::string> together_by;  // Labels whose value all workers must share.
  std::vector<std::string> apart_by;     // Labels whose value no two workers may share.
  Topology topology;
  std::vector<api::Requirement> node_requirements;  // What its pod affinity and its spread ask of a node's labels.
  int preempts_below = 0;      // The scheduler would preempt other people's pods of a lower priority.
  bool own_scheduler = false;  // Resources that no node has are that scheduler's to find.
  std::string refusal;         // What the API server said, if it refused a dry run of its pods.

  int64_t TotalDevices() const { return devices ? int64_t{workers} * devices->count : 0; }
  auto operator<=>(const Option&) const = default;
};

// A ResourceQuota that counts the job's pods.
struct Quota {
  std::string name;
  api::ResourceList hard;
  api::ResourceList used;
  bool scoped = false;  // It might not count the other jobs of its namespace.

  auto operator<=>(const Quota&) const = default;
};

// What a job needs of nodes. Equal demands fit in the same places.
struct Demand {
  std::vector<Option> options;  // Best first.
  api::StringMap node_selector;
  std::optional<api::NodeSelector> affinity;
  std::vector<api::NodeSelector> volumes;
  std::string single_node_claim;  // Why its workers must share a node, if a volume is the cause.
  std::string pending_claim;      // No pod can be scheduled until this is bound.
  bool one_per_node = false;      // Its workers listen on host ports, or keep apart.
  std::vector<api::CoolDown> cool_downs;
  std::map<Flavor, Time> out_of_stock;          // No new nodes are asked for there until then. None has expired.
  std::vector<api::AvoidedNode> avoided_nodes;  // None has expired.
  std::vector<Quota> quotas;
  api::Resources companion_requests;  // Of all the pods that have no seat.
  api::Resources companion_limits;
  bool needs_service = false;
  // Until a quota has refused it, the API server is the judge of a plan that costs nobody else anything.
  bool exceeded_quota = false;
  std::optional<Time> evicts_from;      // Set while evicting for it would probably be in vain.
  std::vector<std::string> evicted_by;  // It never evicts these in turn.
  bool failed_to_start = false;         // Its workers were bound and did not start, and it has not been edited since.

  bool IsGang() const { return options.front().workers > 1 && options.front().devices; }
  // Whether others may be evicted or kept waiting for it.
  bool MayDisplace(const Option& option) const {
    return !evicts_from && !failed_to_start && pending_claim.empty() && option.refusal.empty();
  }
  auto operator<=>(const Demand&) const = default;
};

// Who asks and for how long, as far as priorities, reservations and limits tell jobs apart.
struct Requester {
  std::string ns;
  int priority = 0;
  std::optional<Time> deadline;
  std::string group;  // Its concurrency group, as "namespace/group".
  int group_limit = 0;
  std::map<int, Duration> time_left;  // By choice, for those that have a time limit.
  Seconds grace = api::kDefaultGrace;
  std::string team;                  // Teams::KeyOf(), once any Team exists.
  std::optional<int> team_priority;  // As in api::Admission.
  bool preempts = false;             // Its team's jobs of lower priority.

  int PriorityInTeam() const { return team_priority.value_or(priority); }
  bool Outranks(const Requester& other) const {
    return priority != other.priority ? priority > other.priority
                                      : team == other.team && PriorityInTeam() > other.PriorityInTeam();
  }

  // When its pods would be gone. Nothing if it may run for ever.
  std::optional<Time> EndIfStarted(Time start, int choice) const {
    std::optional<Time> end = deadline;
    if (const Duration* left = FindIn(time_left, choice)) KeepEarliest(end, start + *left);
    return end ? std::optional(*end + grace) : std::nullopt;
  }

  auto operator<=>(const Requester&) const = default;
};

}  // namespace shunter::placement
