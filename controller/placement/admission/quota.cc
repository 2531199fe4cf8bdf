// ResourceQuotas. The API server enforces them, so they are checked here only where a refusal would cost others.

#include <fmt/core.h>

#include <algorithm>

#include "placement/admission/admission.h"

namespace shunter::placement {
namespace {

// One of a quota's keys.
struct Measure {
  std::string_view resource;
  bool of_limits = false;

  // In the unit of api::Resources.
  int64_t Amount(const api::Quantity& quantity) const {
    return resource == api::kCpu ? quantity.milli() : quantity.RoundedUp();
  }
};

Measure MeasureOf(std::string_view key) {
  constexpr std::string_view kRequests = "requests.";
  constexpr std::string_view kLimits = "limits.";
  constexpr std::string_view kCount = "count/";
  if (key.starts_with(kCount)) return {key.substr(kCount.size())};
  if (key.starts_with(kLimits)) return {key.substr(kLimits.size()), true};
  if (key.starts_with(kRequests)) return {key.substr(kRequests.size())};
  // Kubernetes enforces an extended resource only under the prefix.
  return {api::IsExtendedResource(key) ? "" : key};
}

// What the other jobs of a namespace hold.
struct QuotaUse {
  api::Resources staying;
  api::Resources planned;  // The part of `staying` that has no pods yet.
  api::Resources going;
};

QuotaUse QuotaUseOf(const AdmissionRequest& request) {
  QuotaUse usage;
  for (const Allocation* allocation : request.cache.AllocationsIn(request.requester.ns)) {
    const bool going = allocation->key == request.job || !request.displaced || request.displaced(*allocation) ||
                       std::ranges::count(request.preempted, allocation) > 0;
    api::Resources amounts = allocation->footprint.to_come;
    for (const auto& [node, there] : allocation->footprint.nodes) amounts.Add(there);
    if (!going) usage.staying.Add(amounts);
    if (going != allocation->terms.podless) (going ? usage.going : usage.planned).Add(amounts);
  }
  return usage;
}

api::Resources RequestsOfGang(const AdmissionRequest& request) {
  const NodeGroup& node_group = request.node_group;
  const devices::Offer* offer = node_group.flavor_info != nullptr ? &node_group.flavor_info->sample : nullptr;
  if (offer == nullptr && request.option.devices) offer = &node_group.growth->offer;
  api::Resources requests = request.demand.companion_requests;
  requests.Add(request.option.requests, request.option.workers);
  if (offer != nullptr) requests.Add(offer->access.resource, request.option.TotalDevices());
  return requests;
}

struct OverQuota {
  std::string name;
  std::string key;
  int64_t need = 0;
  int64_t used = 0;
  int64_t hard = 0;

  std::string Describe() const {
    const auto amount = [&](int64_t units) { return api::FormatAmount(MeasureOf(key).resource, units); };
    return fmt::format("the ResourceQuota {} has too little {} left: the job needs {}{}", name, key, amount(need),
                       need > hard ? fmt::format(" of its {}, so ask for less or have it raised", amount(hard))
                                   : fmt::format(", and others use {} of its {}", amount(used), amount(hard)));
  }

  bool operator==(const OverQuota&) const = default;
};

bool HasQuotas(const ClusterCache& /*cache*/, const Demand& demand, const Flavor& /*flavor*/) {
  return !demand.quotas.empty();
}

std::optional<Refusal> CheckQuotas(const AdmissionRequest& request) {
  if (!request.emptied && !request.displaced) return std::nullopt;
  api::Resources requests = RequestsOfGang(request);
  if (request.demand.needs_service) requests.Add("services", 1);
  api::Resources limits = request.demand.companion_limits;
  limits.Add(request.option.limits, request.option.workers);
  const QuotaUse usage = QuotaUseOf(request);
  for (const Quota& quota : request.demand.quotas) {
    for (const auto& [key, hard] : quota.hard) {
      const Measure measure = MeasureOf(key);
      const std::string_view resource = measure.resource;
      const int64_t need = (measure.of_limits ? limits : requests).Get(resource);
      if (need == 0) continue;
      int64_t used = measure.Amount(ValueIn(quota.used, key));
      // The server counts no plan whose pods are yet to come. A pod's limit is at least its request.
      if (!quota.scoped)
        used = std::max(used + usage.planned.Get(resource) - usage.going.Get(resource), usage.staying.Get(resource));
      if (need + used > measure.Amount(hard))
        return Refusal(reason::kQuotaExceeded,
                       OverQuota{quota.name, key, need, need > measure.Amount(hard) ? 0 : used, measure.Amount(hard)});
    }
  }
  return std::nullopt;
}

}  // namespace

extern const AdmissionCheck kQuotaCheck{HasQuotas, CheckQuotas};

}  // namespace shunter::placement
