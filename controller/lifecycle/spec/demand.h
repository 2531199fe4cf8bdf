#pragma once

#include <expected>
#include <map>
#include <string>

#include "api/cluster.h"
#include "api/scale_event.h"
#include "lifecycle/spec/resolution.h"
#include "placement/queue/queue.h"

// What a job asks of placement now.
namespace shunter::lifecycle {

// The objects that a job's placement may refer to. Namespaced ones are filed under "namespace/name".
struct RelatedObjects {
  template <typename T>
  using ByKey = std::map<std::string, T, std::less<>>;

  ByKey<api::PriorityClass> priority_classes;
  ByKey<api::VolumeClaim> claims;
  ByKey<api::PersistentVolume> volumes;
  ByKey<api::ResourceQuota> quotas;
  ByKey<api::ClaimTemplate> claim_templates;
  ByKey<api::DeviceClass> device_classes;
  ByKey<api::ScaleEvent> scale_events;  // The latest of each subject.
  // Until when no new nodes are asked for, by flavor and namespace. The empty namespace stands for all.
  std::map<std::pair<placement::Flavor, std::string>, Time> stock_outs;

  const api::VolumeClaim* FindClaim(std::string_view ns, std::string_view name) const {
    return placement::FindIn(claims, api::KeyOf(ns, name));
  }
  // The result refers to this.
  render::ClaimLookup ClaimsIn(const std::string& ns) const;
  // For any namespace.
  std::optional<Time> OutOfStockUntil(const placement::Flavor& flavor, Time now) const;
};

// With every choice open, and the job's cool-downs, avoided nodes, volumes and quotas.
placement::Demand CurrentDemand(const api::TrainJob& job, const api::InternalStatus& internal,
                                const Blueprint& blueprint, const RelatedObjects& related, Time now);

// For a walk from the first choice, so with `waitSeconds`, `keepChoice` and the time limits applied.
std::expected<placement::QueuedJob, Problem> QueuedJobFor(const api::TrainJob& job, const api::InternalStatus& internal,
                                                          const Blueprint& blueprint, const RelatedObjects& related,
                                                          const placement::Teams& teams, Time now);

// `team` may be null.
api::RequestedTier RequestedTierOf(const render::Choice& choice, const api::Team* team);
void SetTeam(const placement::Teams& teams, placement::Requester& requester);

// When `activeDeadlineSeconds` runs out. It counts from creation or the latest resume.
std::optional<Time> DeadlineOf(const api::TrainJob& job, const api::InternalStatus& internal);

// With the priority and the grace period that the job was last placed with, and no time limit.
placement::Requester RequesterOf(const api::TrainJob& job, const api::InternalStatus& internal);

// The index of the choice with this key, if the job still lists it.
std::optional<int> FindChoice(const Blueprint& blueprint, std::string_view key);

// A claim that is not bound yet gets its volume where the scheduler puts the first pod.
bool HasUnboundClaim(const api::TrainJob& job, const Blueprint& blueprint, const RelatedObjects& related);

}  // namespace shunter::lifecycle
