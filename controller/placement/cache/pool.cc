#include "placement/cache/pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "devices/request.h"
#include "devices/tpu.h"
#include "placement/teams/usage.h"

namespace shunter::placement {
namespace {

std::optional<double> ParseCost(std::string_view text) {
  double cost = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), cost, std::chars_format::fixed);
  return error == std::errc() && end == text.end() && std::isfinite(cost) && cost >= 0 ? std::optional(cost)
                                                                                       : std::nullopt;
}

// The one model that the pool's new nodes will have.
std::expected<devices::Offer, api::FieldError> ExpectedOffer(const api::Autoscaling& autoscaling,
                                                             const devices::Catalogue& catalogue) {
  const auto refuse = [](std::string_view field, std::string text) {
    return std::unexpected(api::FieldError{fmt::format("spec.autoscaling.{}", field), std::move(text)});
  };
  if (autoscaling.devices_per_node < 1) return refuse("devicesPerNode", "must be at least 1");
  if (autoscaling.max_nodes < 1) return refuse("maxNodes", "must be at least 1");
  const auto request =
      devices::RequestForChoice({.type = autoscaling.accelerator, .topology = autoscaling.topology}, 1, catalogue);
  if (!request) return refuse(request.error().path == "topology" ? "topology" : "accelerator", request.error().text);
  if (request->models.empty()) return refuse("accelerator", "must name a model, such as h100 or h100-mig-1g.10gb");
  if (const devices::TpuModel* tpu = catalogue.FindTpu(request->name)) {
    const std::vector<devices::TpuLayout> layouts = LayoutsOf(*tpu, request->topology).value();
    if (std::ranges::count(layouts, autoscaling.devices_per_node, &devices::TpuLayout::chips) == 0) {
      return refuse("devicesPerNode",
                    fmt::format("must be {} for a {} slice", layouts.back().chips, request->topology));
    }
  }
  std::vector<devices::Offer> offers = devices::ExpectedOffers(*request, catalogue);
  const auto exact = std::ranges::find(offers, request->name, &devices::Offer::accelerator);
  if (exact != offers.end() || offers.size() == 1) return exact != offers.end() ? *exact : offers.front();
  std::vector<std::string> names;
  std::ranges::transform(offers, std::back_inserter(names), &devices::Offer::accelerator);
  return refuse("accelerator", fmt::format("is a family; name {}", Join(names, " or ")));
}

}  // namespace

bool Pool::Selects(const api::StringMap& labels) const {
  return !spec().node_selector.empty() && api::HasLabels(labels, spec().node_selector);
}

bool Pool::Admits(api::Tier tier) const {
  return spec().tiers.empty() || std::ranges::find(spec().tiers, tier) != spec().tiers.end();
}

Pool ReadPool(api::AcceleratorPool object, const devices::Catalogue& catalogue, Seconds default_timeout) {
  Pool pool{.object = std::move(object)};
  const api::PoolSpec& spec = pool.spec();
  pool.cost = ParseCost(spec.cost_per_device_hour);
  if (!spec.autoscaling) return pool;
  auto offer = ExpectedOffer(*spec.autoscaling, catalogue);
  if (!offer) {
    pool.autoscaling_error = offer.error();
    return pool;
  }
  // An autoscaler knows the pool's own labels, and a TPU's, but none that appear only once a node has booted.
  devices::Access& access = offer->access;
  access = {.resource = spec.node_selector.contains(devices::kGkePartition) ? std::string(devices::kNvidiaGpu)
                                                                            : access.resource,
            .selector = offer->topology.empty() ? api::StringMap() : access.selector,
            .tolerations = access.tolerations};
  const auto& timeout = spec.autoscaling->timeout_seconds;
  pool.growth = std::make_shared<const Growth>(Growth{std::move(*offer), spec.autoscaling->devices_per_node,
                                                      spec.autoscaling->max_nodes,
                                                      timeout ? Seconds(*timeout) : default_timeout});
  return pool;
}

bool Outranks(const Pool& pool, const Pool& other) {
  const size_t labels = pool.spec().node_selector.size();
  const size_t others = other.spec().node_selector.size();
  return labels != others ? labels > others : pool.name() < other.name();
}

std::optional<double> PriceOf(const Pool& pool, const devices::Offer& offer, const devices::Catalogue& catalogue) {
  if (!pool.cost) return std::nullopt;
  return *pool.cost * (static_cast<double>(PartsOf(offer.accelerator, catalogue)) / kDeviceParts);
}

}  // namespace shunter::placement
