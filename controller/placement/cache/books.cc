// Who holds what.

#include "placement/cache/books.h"

#include <algorithm>

namespace shunter::placement {
namespace {

bool Covers(const api::Resources& larger, const api::Resources& smaller) {
  return std::ranges::all_of(smaller, [&](const auto& entry) { return larger.Get(entry.name) >= entry.amount; });
}

// Whether the change of terms may let another job in.
bool Loosens(const Tenure& before, const Tenure& after) {
  const auto terms = [](const Tenure& tenure) {
    return std::tie(tenure.admission.tier, tenure.admission.charges, tenure.deadline, tenure.stuck,
                    tenure.pod_priority);
  };
  return terms(before) != terms(after);
}

}  // namespace

void Books::SetReservation(api::AcceleratorReservation reservation) {
  forward_.Set(std::move(reservation));
  ++changes_;
}

void Books::RemoveReservation(const std::string& name) {
  forward_.Remove(name);
  ++changes_;
}

bool Books::Settle(Time now) {
  const auto due = forward_.next_change();
  const std::set<Supply> moved = forward_.Settle(stocks_, pools_, catalogue_, news_.changed, news_.layout, now);
  news_.gained.insert(moved.begin(), moved.end());
  news_.changed.insert(moved.begin(), moved.end());
  if (moved.empty() && due == forward_.next_change()) return false;
  ++changes_;
  return true;
}

// A deleted node is remembered for as long as anything sits on it.
void Books::DropIfUnused(Entry entry) {
  const NodeBook& book = entry->second;
  if (book.presence != Presence::kPresent && book.foreign.empty() && book.holders.empty()) books_.erase(entry);
}

void Books::Restock(Entry entry) {
  const NodeBook& book = entry->second;
  for (size_t i = 0; i < book.stocks.size(); ++i) {
    book.stocks[i]->Set(entry->first, Member::Of(book, book.offers[i]));
    news_.changed.insert(book.stocks[i]->supply);
  }
  news_.changed.emplace();
}

// Freed CPU or memory helps a job with devices only where there are devices to be had, or to come.
void Books::NoteGain(const NodeBook& book) {
  if (book.presence != Presence::kPresent || !book.IsUsable()) return;
  news_.gained.emplace();
  for (size_t i = 0; i < book.stocks.size(); ++i) {
    const std::string& resource = book.offers[i].access.resource;
    if (book.Free(resource) + book.spot.Get(resource) + book.Preemptible(resource) > 0 || book.stocks[i]->growth)
      news_.gained.insert(book.stocks[i]->supply);
  }
}

// Wherever the devices were, they counted against promises, and against a limit on their whole pool.
void Books::NoteRelease(const Holding& holding) {
  for (const auto& [supply, devices] : holding.devices) {
    news_.gained.insert(supply);
    const auto pool = pools_.find(supply.pool);
    if (pool == pools_.end() || pool->second.spec().limits.empty()) continue;
    for (auto other = stocks_.lower_bound({supply.pool, ""});
         other != stocks_.end() && other->first.pool == supply.pool; ++other) {
      news_.gained.insert(other->first);
    }
  }
}

void Books::CountForeign(const std::string& node, const api::Resources& requests, int priority, int sign) {
  const Entry entry = books_.try_emplace(node).first;
  NodeBook& book = entry->second;
  book.foreign.Add(requests, sign);
  if (priority < 0) {
    placeholders_ += sign;
    book.placeholders[priority].Add(requests, sign);
    if (book.placeholders[priority].empty()) book.placeholders.erase(priority);
  } else if (DevicesIn(requests) == 0) {
    book.resident.Add(requests, sign);
  }
  Restock(entry);
  if (sign < 0) NoteGain(entry->second);
  DropIfUnused(entry);
  ++changes_;
}

void Books::CountOnNodes(const Holding& holding, int sign) {
  const Tenure& tenure = holding.tenure;
  for (const auto& [node, amounts] : holding.footprint.nodes) {
    const Entry entry = books_.try_emplace(node).first;
    NodeBook& book = entry->second;
    (tenure.IsClaim() ? book.claimed : book.committed).Add(amounts, sign);
    if (tenure.IsSpot()) book.spot.Add(amounts, sign);
    if (sign > 0) {
      book.holders.push_back(&holding);
    } else {
      std::erase(book.holders, &holding);
    }
    Restock(entry);
  }
  if (holding.footprint.AwaitsNodes()) news_.changed.emplace();
  if (sign > 0) {
    if (holding.footprint.AwaitsNodes()) awaiting_.push_back(&holding);
    if (!tenure.group.empty()) groups_.emplace(tenure.group, holding.job);
    for (const api::Victim& victim : tenure.victims) claimants_.emplace(victim.job, &holding);
    return;
  }
  if (holding.footprint.AwaitsNodes()) std::erase(awaiting_, &holding);
  groups_.erase({tenure.group, holding.job});
  if (tenure.IsClaim()) std::erase_if(claimants_, [&](const auto& entry) { return entry.second == &holding; });
}

// Which supply a device belongs to follows its node, so this is counted again when that changes.
void Books::CountDevices(Holding& holding, int sign) {
  int64_t all = holding.footprint.awaited + DevicesIn(holding.footprint.to_come);
  if (sign > 0) holding.devices.clear();
  for (const auto& [node, amounts] : holding.footprint.nodes) {
    all += DevicesIn(amounts);
    const NodeBook& book = books_.find(node)->second;
    for (size_t i = 0; sign > 0 && i < book.stocks.size(); ++i) {
      AddTo(holding.devices, book.stocks[i]->supply, amounts.Get(book.offers[i].access.resource));
    }
  }
  if (sign > 0) AddTo(holding.devices, holding.tenure.supply, holding.footprint.awaited);
  AddTo(awaited_, holding.tenure.supply, sign * holding.footprint.awaited);
  AddTo(namespace_devices_, holding.ns(), sign * all);
  for (const auto& [supply, devices] : holding.devices) {
    AddTo(pool_devices_, std::pair(supply.pool, holding.ns()), sign * devices);
    news_.changed.insert(supply);
  }
  forward_.Count(holding, sign);
}

void Books::SetHolding(const std::string& job, Footprint footprint, Tenure tenure) {
  const Holding* known = FindHolding(job);
  if (known == nullptr ? footprint.empty() : known->footprint == footprint && known->tenure == tenure) return;
  Holding& holding = holdings_[job];
  CountDevices(holding, -1);
  CountOnNodes(holding, -1);
  const Holding before = std::exchange(holding, {job, std::move(footprint), std::move(tenure)});
  if (!holding.footprint.empty()) {
    CountOnNodes(holding, 1);
    CountDevices(holding, 1);
  }
  const bool loosened = Loosens(before.tenure, holding.tenure);
  if (loosened || before.devices != holding.devices) NoteRelease(before);
  for (const auto& [node, held] : before.footprint.nodes) {
    const Entry entry = books_.find(node);
    if (loosened || !Covers(holding.On(node), held)) NoteGain(entry->second);

    DropIfUnused(entry);
  }
  if (before.footprint.AwaitsNodes()) news_.gained.insert(before.tenure.supply);
  const bool left_group = holding.footprint.empty() || before.tenure.group != holding.tenure.group;
  if (left_group && !before.tenure.group.empty()) news_.groups.insert(before.tenure.group);
  if (holding.footprint.empty()) holdings_.erase(job);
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

const Holding* Books::FindHolding(std::string_view job) const {
  const auto found = holdings_.find(job);
  return found == holdings_.end() ? nullptr : &found->second;
}

const Footprint& Books::HoldingOf(std::string_view job) const {
  static const Footprint kNothing;
  const Holding* holding = FindHolding(job);
  return holding == nullptr ? kNothing : holding->footprint;
}

std::vector<const Holding*> Books::HoldingsIn(std::string_view ns) const {
  std::vector<const Holding*> holdings;
  for (auto entry = holdings_.lower_bound(api::KeyOf(ns, "")); entry != holdings_.end() && entry->second.ns() == ns;
       ++entry) {
    holdings.push_back(&entry->second);
  }
  return holdings;
}

std::vector<const Holding*> Books::ClaimantsOf(const Holding& victim) const {
  std::vector<const Holding*> claimants;
  for (auto [entry, end] = claimants_.equal_range(victim.job); entry != end; ++entry)
    claimants.push_back(entry->second);
  return claimants;
}

std::vector<std::string> Books::MembersOf(std::string_view group) const {
  std::vector<std::string> jobs;
  for (auto entry = groups_.lower_bound({group, ""}); entry != groups_.end() && entry->first == group; ++entry) {
    jobs.emplace_back(entry->second);
  }
  return jobs;
}

bool Books::IsOvercommitted(std::string_view node) const {
  const NodeBook* book = Find(node);
  return book != nullptr && std::ranges::any_of(book->committed, [&](const auto& entry) {
           const bool counted = !api::IsExtendedResource(entry.name) || IsAdvertised(entry.name);
           return counted && book->Idle(entry.name) + book->Preemptible(entry.name) < 0;
         });
}

int64_t Books::DevicesIn(const api::Resources& resources) const {
  int64_t devices = 0;
  for (const auto& [name, amount] : resources) {
    if (name.contains('/') && catalogue_.IsAccelerator(name)) devices += amount;
  }
  return devices;
}

int64_t Books::DevicesOfNamespace(const std::string& ns, const std::string& pool) const {
  return CountOf(pool_devices_, std::pair(pool, ns));
}

}  // namespace shunter::placement
