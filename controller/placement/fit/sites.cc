#include "placement/fit/sites.h"

#include <algorithm>

#include "devices/expected.h"

namespace shunter::placement {
namespace {

bool Offers(const Stock& stock, const devices::DeviceRequest& request) {
  if (request.resource.empty()) return IsRequested(request, stock.sample);
  return stock.resources().contains(request.resource) || (stock.growth && IsRequested(request, stock.growth->offer));
}

std::vector<Site> ExpectedSites(const Books& books, const devices::DeviceRequest& request) {
  std::vector<Site> sites;
  for (const devices::Offer& offer : devices::ExpectedOffers(request, books.catalogue())) {
    if (books.pools().contains(offer.model)) continue;
    const auto growth = std::make_shared<const Growth>(Growth{.offer = offer, .timeout = books.scaling().timeout});
    sites.push_back({{offer.model, offer.accelerator}, nullptr, growth, offer.kind});
  }
  return sites;
}

}  // namespace

std::vector<Site> SitesFor(const Books& books, const Option& option) {
  if (!option.devices) {
    if (!books.scaling().discovered_pools) return {{}};
    return {{.growth = std::make_shared<const Growth>(Growth{.timeout = books.scaling().timeout})}};
  }
  std::vector<Site> sites;
  for (const auto& [supply, stock] : books.stocks()) {
    if (Offers(stock, *option.devices)) sites.push_back({supply, &stock, stock.growth, stock.sample.kind});
  }
  if (sites.empty() && books.scaling().discovered_pools && !option.devices->lookalikes) {
    sites = ExpectedSites(books, *option.devices);
  }
  const auto& listed = option.pools;
  const auto place_in_list = [&](const Site& site) { return std::ranges::find(listed, site.supply.pool); };
  if (!listed.empty()) std::erase_if(sites, [&](const Site& site) { return place_in_list(site) == listed.end(); });
  std::ranges::stable_sort(sites, {}, [&](const Site& site) {
    return std::tuple(site.kind, place_in_list(site), site.stock != nullptr ? site.stock->price : std::nullopt);
  });
  return sites;
}

std::optional<Site> FindSite(const Books& books, const Option& option, const Supply& supply) {
  const auto sites = SitesFor(books, option);
  const auto found = std::ranges::find(sites, supply, &Site::supply);
  return found == sites.end() ? std::nullopt : std::optional(*found);
}

int64_t DevicesOn(const Option& option, const Site& site) {
  const int64_t sidecars = site.stock != nullptr ? option.requests.Get(site.stock->sample.access.resource) : 0;
  return option.TotalDevices() + (option.workers * std::min<int64_t>(sidecars, INT32_MAX));
}

int64_t WorkersToCome(const Books& books, const Option& option, const Site& site, int64_t own_awaited) {
  if (!site.growth) return 0;
  if (!site.growth->max_nodes) return option.workers;
  const int64_t each = *site.growth->devices_per_node;
  const int64_t count = option.devices->count;
  const int64_t nodes = std::max<int64_t>(0, *site.growth->max_nodes - site.pool()->equipped_nodes);
  const int64_t room = (nodes * each) - books.Awaited(site.supply) - site.stock->overdrawn() + own_awaited;
  if (room < 0) return -((count - 1 - room) / count);
  return (room / each * (each / count)) + (room % each / count);
}

bool MayFit(const Books& books, const Option& option, const Site& site) {
  if (!option.devices) return true;
  const bool evicting = option.tier == api::Tier::kGuaranteed;
  const int64_t on_nodes = site.stock != nullptr ? site.stock->MostWorkers(option.devices->count, evicting) : 0;
  return on_nodes + WorkersToCome(books, option, site) >= option.workers;
}

}  // namespace shunter::placement
