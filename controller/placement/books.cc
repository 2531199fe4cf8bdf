#include "placement/books.h"

#include <algorithm>
#include <utility>

namespace shunter::placement {
namespace {

bool Covers(const api::Resources& larger, const api::Resources& smaller) {
  return std::ranges::all_of(smaller, [&](const auto& entry) { return larger.Get(entry.name) >= entry.amount; });
}

}  // namespace

NodePtr NoNode() {
  static const NodePtr kEmpty = std::make_shared<const api::Node>();
  return kEmpty;
}

Supply SupplyOf(const devices::Offer& offer) { return {offer.model, offer.accelerator}; }

bool NodeBook::IsUsable() const {
  return node->readiness == api::Readiness::kReady && !node->cordoned && !repartitioning;
}

int64_t NodeBook::Free(std::string_view resource) const {
  return node->allocatable.Get(resource) - foreign.Get(resource) - committed.Get(resource);
}

const devices::Offer* NodeBook::OfferOf(std::string_view accelerator) const {
  const auto found = std::ranges::find(offers, accelerator, &devices::Offer::accelerator);
  return found == offers.end() ? nullptr : &*found;
}

void Books::SetNode(NodePtr node) {
  const Entry entry = books_.try_emplace(node->name).first;
  NodeBook& book = entry->second;
  const NodePtr before = std::exchange(book.node, std::move(node));
  if (book.presence == Presence::kPresent && *before == *book.node) return;
  Unlist(entry);
  book.presence = Presence::kPresent;
  book.offers = devices::OffersOf(*book.node, catalogue_);
  book.repartitioning = devices::IsRepartitioning(*book.node);
  present_[entry->first] = &book;
  for (const devices::Offer& offer : book.offers) supplies_[SupplyOf(offer)][entry->first] = &book;
  ++changes_;
  ++gains_;
}

void Books::RemoveNode(const std::string& name) {
  const Entry entry = books_.find(name);
  if (entry == books_.end()) return;
  Unlist(entry);
  entry->second.presence = Presence::kDeleted;
  entry->second.node = NoNode();
  entry->second.offers.clear();
  DropIfUnused(entry);
  ++changes_;
}

void Books::Unlist(Entry entry) {
  present_.erase(entry->first);
  for (const devices::Offer& offer : entry->second.offers) {
    const auto supply = supplies_.find(SupplyOf(offer));
    if (supply == supplies_.end()) continue;
    supply->second.erase(entry->first);
    if (supply->second.empty()) supplies_.erase(supply);
  }
}

// A deleted node is remembered for as long as anything sits on it.
void Books::DropIfUnused(Entry entry) {
  const NodeBook& book = entry->second;
  if (book.presence != Presence::kPresent && book.foreign.empty() && book.committed.empty()) books_.erase(entry);
}

void Books::CountForeign(const std::string& node, const api::Resources& requests, int sign) {
  const Entry entry = books_.try_emplace(node).first;
  entry->second.foreign.Add(requests, sign);
  if (DevicesIn(requests) == 0) entry->second.resident.Add(requests, sign);
  DropIfUnused(entry);
  ++changes_;
  if (sign < 0) ++gains_;
}

void Books::SetHolding(const std::string& job, NodeAmounts holding) {
  const NodeAmounts& before = HoldingOf(job);
  if (before == holding) return;
  const std::string ns = job.substr(0, job.find('/'));
  int64_t& devices = namespace_devices_[ns];
  for (const auto& [node, amounts] : holding) {
    books_[node].committed.Add(amounts);
    devices += DevicesIn(amounts);
  }
  for (const auto& [node, amounts] : before) {
    const Entry entry = books_.find(node);
    entry->second.committed.Add(amounts, -1);
    devices -= DevicesIn(amounts);
    DropIfUnused(entry);
    const auto kept = holding.find(node);
    if (kept == holding.end() || !Covers(kept->second, amounts)) ++gains_;
  }
  if (devices == 0) namespace_devices_.erase(ns);
  if (holding.empty()) {
    holdings_.erase(job);
  } else {
    holdings_[job] = std::move(holding);
  }
  ++changes_;
}

void Books::Suspect(const std::string& node, Time until) {
  if (const Entry entry = books_.find(node); entry != books_.end()) {
    entry->second.suspect_until = std::max(entry->second.suspect_until.value_or(until), until);
  }
}

const NodeBook* Books::Find(std::string_view node) const {
  const auto found = books_.find(node);
  return found == books_.end() ? nullptr : &found->second;
}

const NodeAmounts& Books::HoldingOf(std::string_view job) const {
  static const NodeAmounts kNothing;
  const auto found = holdings_.find(job);
  return found == holdings_.end() ? kNothing : found->second;
}

std::vector<std::string> Books::JobsOn(std::string_view node) const {
  const NodeBook* book = Find(node);
  if (book == nullptr || book->committed.empty()) return {};
  std::vector<std::string> jobs;
  for (const auto& [job, holding] : holdings_) {
    if (holding.contains(node)) jobs.push_back(job);
  }
  return jobs;
}

bool Books::IsOvercommitted(std::string_view node) const {
  const NodeBook* book = Find(node);
  return book != nullptr &&
         std::ranges::any_of(book->committed, [&](const auto& entry) { return book->Free(entry.name) < 0; });
}

std::map<Supply, int64_t> Books::DevicesBySupply(const NodeAmounts& amounts) const {
  std::map<Supply, int64_t> devices;
  for (const auto& [node, resources] : amounts) {
    const NodeBook* book = Find(node);
    if (book == nullptr) continue;
    for (const devices::Offer& offer : book->offers) {
      if (const int64_t count = resources.Get(offer.access.resource); count > 0) devices[SupplyOf(offer)] += count;
    }
  }
  return devices;
}

int64_t Books::DevicesIn(const api::Resources& resources) const {
  int64_t devices = 0;
  for (const auto& [name, amount] : resources) {
    if (catalogue_.IsAccelerator(name)) devices += amount;
  }
  return devices;
}

int64_t Books::DevicesOfNamespace(std::string_view ns) const {
  const auto found = namespace_devices_.find(ns);
  return found == namespace_devices_.end() ? 0 : found->second;
}

}  // namespace shunter::placement
