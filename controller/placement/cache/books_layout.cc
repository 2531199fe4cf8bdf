// Which node belongs to which pool and supply.

#include <algorithm>

#include "devices/expected.h"
#include "placement/cache/books.h"
#include "placement/registry.h"

namespace shunter::placement {
namespace {

// A node that has just booted offers its GPUs before a label names them.
void NameByPool(const Growth& growth, devices::Offer& offer) {
  const bool unnamed =
      offer.named_by_platform || offer.model == devices::UnnamedModelOf(devices::VendorOf(offer.access.resource));
  if (!unnamed || offer.kind != growth.offer.kind || offer.profile != growth.offer.profile) return;
  offer.model = growth.offer.model;
  offer.accelerator = growth.offer.accelerator;
  offer.memory_bytes = growth.offer.memory_bytes;
  offer.access.requirements.clear();
}

std::shared_ptr<const Growth> GrowthLike(devices::Offer offer, const devices::Catalogue& catalogue, Seconds timeout) {
  if (offer.kind == devices::DeviceKind::kWholeGpu && catalogue.FindModel(offer.model) != nullptr) {
    const devices::Access any_label =
        devices::ExpectedOffers({.name = offer.model, .models = {offer.model}}, catalogue).front().access;
    offer.access = {
        offer.access.resource, {}, any_label.requirements, offer.access.tolerations, any_label.alternatives};
  }
  return std::make_shared<const Growth>(Growth{.offer = std::move(offer), .timeout = timeout});
}

std::vector<std::pair<Supply, std::string>> SuppliesOf(const NodeBook& book) {
  std::vector<std::pair<Supply, std::string>> supplies;
  supplies.reserve(book.stocks.size());
  for (size_t i = 0; i < book.stocks.size(); ++i) {
    supplies.emplace_back(book.stocks[i]->supply, book.offers[i].access.resource);
  }
  return supplies;
}

int IsSilent(const api::Node* node) {
  return node != nullptr && node->readiness == api::Readiness::kUnreachable ? 1 : 0;
}

}  // namespace

const Outage& Books::outage() const {
  if (!outage_) {
    std::vector<const api::Node*> nodes;
    nodes.reserve(present_.size());
    for (const auto& [name, book] : present_) nodes.push_back(book->node.get());
    outage_ = OutageAmong(nodes);
  }
  return *outage_;
}

Stock& Books::StockFor(const Pool* pool, const devices::Offer& offer) {
  Supply supply{pool != nullptr ? pool->name() : offer.model, offer.accelerator};
  while (pool == nullptr && pools_.contains(supply.pool)) supply.pool += "-discovered";
  const auto [entry, added] = stocks_.try_emplace(supply);
  Stock& stock = entry->second;
  if (!added) return stock;
  news_.layout = true;
  stock.supply = std::move(supply);
  stock.pool = pool;
  stock.sample = offer;
  if (pool != nullptr) {
    stock.price = PriceOf(*pool, offer, catalogue_);
    if (pool->growth && pool->growth->offer.accelerator == offer.accelerator) stock.growth = pool->growth;
  } else if (scaling_.discovered_pools) {
    stock.growth = GrowthLike(offer, catalogue_, scaling_.timeout);
  }
  return stock;
}

void Books::CountAdvertised(const api::Node& node, int sign) {
  api::Resources offered = node.capacity;
  offered.RaiseTo(node.allocatable);
  for (const auto& [resource, amount] : offered) {
    if (api::IsExtendedResource(resource)) AddTo(advertised_, resource, sign);
  }
}

// Returns the pool that has the node.
const Pool* Books::CountInPools(const NodeBook& book, int sign) {
  Pool* owner = nullptr;
  std::vector<Pool*> selecting;
  for (auto& [name, pool] : pools_) {
    if (!pool.Selects(book.node->labels)) continue;
    selecting.push_back(&pool);
    if (owner == nullptr || Outranks(pool, *owner)) owner = &pool;
  }
  if (owner == nullptr) return nullptr;
  for (Pool* pool : selecting) {
    if (pool != owner) AddTo(pool->nodes_lost_to, owner->name(), sign);
  }
  owner->nodes += sign;
  if (!book.offers.empty()) owner->equipped_nodes += sign;
  if (owner->growth) {
    const Supply grown{owner->name(), owner->growth->offer.accelerator};
    news_.changed.insert(grown);
    news_.gained.insert(grown);
  }
  return owner;
}

void Books::List(Entry entry) {
  NodeBook& book = entry->second;
  present_[entry->first] = &book;
  for (DeviceSource* source : DeviceSources())
    std::ranges::move(source(*book.node, catalogue_), std::back_inserter(book.offers));
  book.repartitioning = devices::IsRepartitioning(*book.node);
  book.shutting_down = !devices::ShutdownSignOf(*book.node).empty();
  book.draining = devices::IsDraining(*book.node);
  book.gpu_fault = !devices::FaultSignOf(*book.node, catalogue_.fault_signs()).empty();
  book.pool = CountInPools(book, 1);
  for (devices::Offer& offer : book.offers) {
    if (book.pool != nullptr && book.pool->growth) NameByPool(*book.pool->growth, offer);
    book.stocks.push_back(&StockFor(book.pool, offer));
  }
  Restock(entry);
}

// It leaves empty stocks behind, since the node may be back in them at once.
void Books::Unlist(Entry entry) {
  NodeBook& book = entry->second;
  if (present_.erase(entry->first) == 0) return;
  for (Stock* stock : std::exchange(book.stocks, {})) {
    stock->Erase(entry->first);
    news_.changed.insert(stock->supply);
  }
  CountInPools(book, -1);
  book.pool = nullptr;
  book.offers.clear();
}

// A null node removes it.
void Books::Relist(Entry entry, NodePtr node) {
  NodeBook& book = entry->second;
  const auto before = SuppliesOf(book);
  Unlist(entry);
  silent_nodes_ += IsSilent(node.get()) - IsSilent(book.node.get());
  outage_.reset();
  book.presence = node ? Presence::kPresent : Presence::kDeleted;
  CountAdvertised(*book.node, -1);
  book.node = node ? std::move(node) : NoNode();
  CountAdvertised(*book.node, 1);
  if (book.presence == Presence::kPresent) List(entry);
  // Its capacity may be what a promise or a limit was short of, even with no device free.
  for (const Stock* stock : book.stocks) {
    if (forward_.HasPromises(stock->supply)) news_.gained.insert(stock->supply);
  }
  NoteGain(book);
  news_.changed.emplace();
  ++changes_;
  if (before == SuppliesOf(book)) return;
  for (const Holding* holder : book.holders) {
    Holding& holding = holdings_.find(holder->job)->second;
    NoteRelease(holding);
    CountDevices(holding, -1);
    CountDevices(holding, 1);
  }
  for (const auto& [supply, resource] : before) {
    const auto stock = stocks_.find(supply);
    if (stock == stocks_.end() || !stock->second.members().empty()) continue;
    if (stock->second.pool != nullptr && stock->second.growth) continue;
    stocks_.erase(stock);
    news_.layout = true;
  }
  // Which sites a request for a resource has depends on the names that their nodes use.
  for (size_t i = 0; i < book.stocks.size(); ++i) {
    if (CountOf(book.stocks[i]->resources(), book.offers[i].access.resource) == 1) news_.layout = true;
  }
}

void Books::SetNode(NodePtr node) {
  const Entry entry = books_.try_emplace(node->name).first;
  if (entry->second.presence == Presence::kPresent && *entry->second.node == *node) {
    entry->second.node = std::move(node);
  } else {
    Relist(entry, std::move(node));
  }
}

void Books::RemoveNode(const std::string& name) {
  const Entry entry = books_.find(name);
  if (entry == books_.end()) return;
  Relist(entry, nullptr);
  DropIfUnused(entry);
}

// Pools change seldom, so every node is simply filed again.
template <typename Change>
void Books::ChangePools(Change change) {
  for (auto& [job, holding] : holdings_) CountDevices(holding, -1);
  for (Entry entry = books_.begin(); entry != books_.end(); ++entry) Unlist(entry);
  stocks_.clear();
  change();
  for (const auto& [name, pool] : pools_) {
    if (pool.growth) StockFor(&pool, pool.growth->offer);
  }
  for (Entry entry = books_.begin(); entry != books_.end(); ++entry) {
    if (entry->second.presence == Presence::kPresent) List(entry);
  }
  for (auto& [job, holding] : holdings_) CountDevices(holding, 1);
  news_.layout = true;
}

bool Books::SetPool(api::AcceleratorPool object) {
  const std::string name = object.meta.name;
  ++changes_;
  if (const auto known = pools_.find(name); known != pools_.end() && known->second.spec() == object.spec) {
    known->second.object = std::move(object);
    return false;
  }
  ChangePools([&] { pools_[name] = ReadPool(std::move(object), catalogue_, scaling_.timeout); });
  return true;
}

void Books::RemovePool(const std::string& name) {
  ChangePools([&] { pools_.erase(name); });
  ++changes_;
}

}  // namespace shunter::placement
