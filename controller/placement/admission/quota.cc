#include "placement/admission/quota.h"

#include <fmt/core.h>

#include <algorithm>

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
struct Usage {
  api::Resources staying;
  api::Resources planned;  // The part of `staying` that has no pods yet.
  api::Resources going;
};

Usage UsageOf(const Ledger& ledger, const std::function<bool(const Holding&)>& gone) {
  Usage usage;
  for (const Holding* holding : ledger.books.HoldingsIn(ledger.tenant.ns)) {
    const bool going = holding->job == ledger.job || gone(*holding);
    for (const auto& [node, amounts] : holding->amounts) {
      if (!going) usage.staying.Add(amounts);
      if (going != holding->tenure.podless) (going ? usage.going : usage.planned).Add(amounts);
    }
  }
  return usage;
}

api::Resources RequestsOfGang(const Inquiry& inquiry) {
  const Site& site = inquiry.site;
  const devices::Offer* offer = site.stock != nullptr ? &site.stock->sample : nullptr;
  if (offer == nullptr && inquiry.option.devices) offer = &site.growth->offer;
  api::Resources requests = inquiry.demand.companion_requests;
  requests.Add(inquiry.option.requests, inquiry.option.workers);
  if (offer != nullptr) requests.Add(offer->access.resource, inquiry.option.TotalDevices());
  return requests;
}

}  // namespace

std::optional<std::string> FindExceededQuota(const Inquiry& inquiry, const std::function<bool(const Holding&)>& gone) {
  if (inquiry.demand.quotas.empty()) return std::nullopt;
  api::Resources requests = RequestsOfGang(inquiry);
  if (inquiry.demand.needs_service) requests.Add("services", 1);
  api::Resources limits = inquiry.demand.companion_limits;
  limits.Add(inquiry.option.limits, inquiry.option.workers);
  const Usage usage = UsageOf(inquiry.ledger, gone);
  for (const Quota& quota : inquiry.demand.quotas) {
    for (const auto& [key, hard] : quota.hard) {
      const Measure measure = MeasureOf(key);
      const std::string_view resource = measure.resource;
      const int64_t need = (measure.of_limits ? limits : requests).Get(resource);
      if (need == 0) continue;
      int64_t used = measure.Amount(CountOf(quota.used, key));
      // The server counts no plan whose pods are yet to come. A pod's limit is at least its request.
      if (!quota.scoped)
        used = std::max(used + usage.planned.Get(resource) - usage.going.Get(resource), usage.staying.Get(resource));
      if (need + used <= measure.Amount(hard)) continue;
      const std::string limit = api::FormatAmount(resource, measure.Amount(hard));
      return fmt::format("the ResourceQuota {} has too little {} left: the job needs {}{}", quota.name, key,
                         api::FormatAmount(resource, need),
                         need > measure.Amount(hard)
                             ? fmt::format(" of its {}, so ask for less or have it raised", limit)
                             : fmt::format(", and others use {} of its {}", api::FormatAmount(resource, used), limit));
    }
  }
  return std::nullopt;
}

}  // namespace shunter::placement
