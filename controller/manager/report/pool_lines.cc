#include "manager/report/pool_lines.h"

#include <fmt/format.h>

namespace shunter::manager {
namespace {

// With two to six places, as a pool's own price is written.
std::string FormatCost(double cost) {
  std::string text = fmt::format("{:.6f}", cost);
  text.resize(std::max(text.find_last_not_of('0') + 1, text.find('.') + 3));
  return text;
}

}  // namespace

std::string PoolLine::Price() const { return price ? FormatCost(*price) : ""; }

std::string PoolLine::Cost() const {
  return price && use_known ? FormatCost(*price * static_cast<double>(totals.committed)) : "";
}

std::vector<PoolLine> ListPools(const engine::Snapshot& snapshot, const std::map<placement::Flavor, int64_t>& pending) {
  const placement::ClusterCache& cache = snapshot.cluster.cache;
  std::vector<PoolLine> lines;
  for (const auto& [flavor, totals] : placement::TotalsByFlavor(cache, snapshot.world.now)) {
    const placement::FlavorInfo& flavor_info = cache.flavor_infos().at(flavor);
    lines.push_back({.flavor = flavor,
                     .nodes = static_cast<int>(flavor_info.members().size()),
                     .totals = totals,
                     .pending = placement::ValueIn(pending, flavor),
                     .price = flavor_info.price});
    if (const auto& growth = flavor_info.growth)
      lines.back().growth = {growth->max_nodes, growth->devices_per_node,
                             snapshot.cluster.related.OutOfStockUntil(flavor, snapshot.world.now)};
  }
  return lines;
}

void Map(api::Fields& field, GrowthReport& growth) {
  field("maxNodes", growth.max_nodes);
  field("devicesPerNode", growth.devices_per_node);
  field("outOfStockUntil", growth.out_of_stock_until);
}

void Map(api::Fields& field, PoolLine& line) {
  field("pool", line.flavor.pool);
  field("accelerator", line.flavor.accelerator);
  field("nodes", line.nodes);
  field.Output("capacity", line.totals.capacity());
  field("unavailable", line.totals.unavailable);
  std::string price = line.Price();
  field("costPerDeviceHour", price);
  if (field.reading() && !price.empty()) line.price = std::strtod(price.c_str(), nullptr);
  field("autoscaling", line.growth);
  if (!line.use_known) return;
  field("committed", line.totals.committed);
  field("foreign", line.totals.foreign);
  field("free", line.totals.free);
  field("largestFreeBlock", line.totals.largest_free_block);
  field("pending", line.pending);
  field.Output("guaranteed", line.totals.guaranteed());
  field("spot", line.totals.spot);
  field("reserved", line.totals.reserved);
  field("reservedUsed", line.totals.reserved_used);
  field("upcomingReserved", line.totals.upcoming);
  field("awaited", line.totals.awaited);
  field.Output("costPerHour", line.Cost());
}

}  // namespace shunter::manager
