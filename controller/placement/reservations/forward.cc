#include "placement/reservations/forward.h"

#include <algorithm>
#include <utility>

#include "placement/reservations/reserved_supply.h"

namespace shunter::placement {
namespace {

template <typename Parts>
int64_t ChargedTo(const Parts& parts, const std::string& uid) {
  int64_t devices = 0;
  for (auto part = parts.lower_bound({uid, Time::min()}); part != parts.end() && part->first.first == uid; ++part) {
    devices += part->second;
  }
  return devices;
}

// For now, a job on a node that takes no work costs the other nodes nothing. Later it may have to restart on them.
int64_t CapacityAt(const Stock& stock, Time time, Time now, const Holding* without = nullptr) {
  return stock.Promisable() + (time > now ? 0 : stock.Stranded(without));
}

auto Seniority(const Promise* promise) {
  return std::tie(promise->honoured_since, promise->reservation.meta.created, promise->name());
}

}  // namespace

bool Promise::IsFor(std::string_view ns) const {
  return std::ranges::find(reservation.spec.namespaces, ns) != reservation.spec.namespaces.end();
}

std::vector<api::Charge> Outlook::ChargesFor(std::string_view ns, int64_t devices) const {
  std::vector<api::Charge> charges;
  for (auto [room, end] = rooms_.equal_range(ns); room != end && devices > 0; ++room) {
    const api::AcceleratorReservation& reservation = room->second.promise->reservation;
    charges.push_back(
        {reservation.meta.name, reservation.meta.uid, std::min(devices, room->second.devices), reservation.spec.end});
    devices -= charges.back().devices;
  }
  return charges;
}

int64_t Outlook::RoomFor(std::string_view ns) const {
  int64_t devices = 0;
  for (auto [room, end] = rooms_.equal_range(ns); room != end; ++room) devices += room->second.devices;
  return devices;
}

const Promise* Outlook::LackingFor(std::string_view ns) const {
  const auto found = std::ranges::find_if(lacking_, [&](const Promise* promise) { return promise->IsFor(ns); });
  return found == lacking_.end() ? nullptr : *found;
}

const Outlook::Spare* Outlook::SpareUntil(Time until) const {
  const auto later = std::ranges::lower_bound(spare_, until, {}, &Spare::from);
  return later == spare_.begin() ? nullptr : &*std::prev(later);
}

// A supply's load from `from` until the next step.
struct Forward::Step {
  Time from;
  int64_t promised = 0;
  int64_t occupied = 0;
  const Promise* promise = nullptr;  // The last to start of those in force.
};

void Forward::Set(api::AcceleratorReservation reservation) {
  Promise& promise = promises_[reservation.meta.name];
  const api::ObjectMeta& known = promise.reservation.meta;
  const bool same = known.uid == reservation.meta.uid;
  if (!same || known.generation != reservation.meta.generation) {
    edited_.insert(promise.supply);
    reindex_ = true;
  }
  if (!same || !promise.judged) {
    promise.honoured_since = reservation.status.honoured_since;
    promise.honoured_generation = reservation.status.observed_generation;
    promise.supply.accelerator = reservation.status.accelerator;
    promise.judged = false;
  }
  promise.reservation = std::move(reservation);
}

void Forward::Remove(const std::string& name) {
  const auto found = promises_.find(name);
  if (found == promises_.end()) return;
  edited_.insert(found->second.supply);
  for (auto& [supply, ledger] : by_supply_) std::erase(ledger.promises, &found->second);
  promises_.erase(found);
  reindex_ = true;
}

void Forward::CountParts(const Holding& holding, const Supply& supply, int sign, Parts& parts) {
  if (holding.tenure.IsSpot()) return;
  const Time until = holding.tenure.deadline.value_or(Time::max());
  int64_t rest = CountOf(holding.devices, supply);
  for (const api::Charge& charge : holding.tenure.admission.charges) {
    const int64_t devices = supply == holding.tenure.supply ? std::clamp<int64_t>(charge.devices, 0, rest) : 0;
    AddTo(parts, std::pair(charge.uid, until), sign * devices);
    rest -= devices;
  }
  AddTo(parts, std::pair("", until), sign * rest);
}

void Forward::Count(const Holding& holding, int sign) {
  for (const auto& [supply, devices] : holding.devices) {
    CountParts(holding, supply, sign, parts_[supply]);
    if (parts_[supply].empty()) parts_.erase(supply);
  }
}

const Forward::Parts& Forward::PartsOf(const Supply& supply) const {
  static const Parts kNone;
  const auto found = parts_.find(supply);
  return found == parts_.end() ? kNone : found->second;
}

const Promise* Forward::Find(const api::Charge& charge) const {
  const auto found = promises_.find(charge.reservation);
  return found == promises_.end() || found->second.reservation.meta.uid != charge.uid ? nullptr : &found->second;
}

int64_t Forward::Used(const Promise& promise) const {
  return ChargedTo(PartsOf(promise.supply), promise.reservation.meta.uid);
}

std::vector<Forward::Step> Forward::Timeline(const Supply& supply, const Parts& parts, const Promise* assumed,
                                             Time now) const {
  std::vector<Step> changes;
  const auto add = [&](Time from, Time until, Step load) {
    load.from = std::max(from, now);
    if (load.from >= until) return;
    changes.push_back(load);
    if (until != Time::max()) changes.push_back({until, -load.promised, -load.occupied, load.promise});
  };
  // A charged job is Guaranteed until its reservation ends. An active one covers it meanwhile.
  std::map<std::string_view, Time> counts_until;
  if (const auto ledger = by_supply_.find(supply); ledger != by_supply_.end()) {
    for (const Promise* promise : ledger->second.promises) {
      const std::string& uid = promise->reservation.meta.uid;
      const bool honoured = promise->honoured_since || promise == assumed;
      const int64_t used = ChargedTo(parts, uid);
      const bool covers = honoured && promise->start() <= now;
      if (used > 0) counts_until[uid] = covers ? now : promise->end();
      const int64_t excess = covers ? std::max<int64_t>(0, used - promise->count()) : 0;
      if (honoured) add(promise->start(), promise->end(), {{}, promise->count(), excess, promise});
    }
  }
  for (const auto& [part, devices] : parts) {
    const auto charged = counts_until.find(part.first);
    add(now, charged == counts_until.end() ? part.second : std::min(part.second, charged->second), {{}, 0, devices});
  }
  std::ranges::stable_sort(changes, {}, &Step::from);
  std::vector<Step> steps = {{now}};
  std::vector<const Promise*> in_force;
  for (const Step& change : changes) {
    if (change.from != steps.back().from) steps.push_back({change.from, steps.back().promised, steps.back().occupied});
    if (change.promised > 0) in_force.push_back(change.promise);
    if (change.promised < 0) std::erase(in_force, change.promise);
    steps.back().promised += change.promised;
    steps.back().occupied += change.occupied;
    steps.back().promise = in_force.empty() ? nullptr : in_force.back();
  }
  return steps;
}

Outlook Forward::OutlookOf(const Stock& stock, Time now, const Holding* without, bool emptied) const {
  Outlook outlook;
  const auto ledger = by_supply_.find(stock.supply);
  if (ledger == by_supply_.end()) return outlook;
  Parts others;
  if (without != nullptr && !emptied) CountParts(*without, stock.supply, -1, others = PartsOf(stock.supply));
  const Parts& parts = without != nullptr || emptied ? others : PartsOf(stock.supply);
  for (const Step& step : Timeline(stock.supply, parts, nullptr, now)) {
    const int64_t capacity = emptied ? stock.Promisable() : CapacityAt(stock, step.from, now, without);
    const int64_t spare = capacity - stock.foreign() - step.promised - step.occupied;
    if (step.promise == nullptr || (!outlook.spare_.empty() && spare >= outlook.spare_.back().devices)) continue;
    outlook.spare_.push_back({step.from, spare, step.promise});
  }
  for (const Promise* promise : ledger->second.promises) {
    if (promise->missing > 0 && promise->IsActive(now)) outlook.lacking_.push_back(promise);
    const int64_t room = promise->IsActive(now) ? promise->kept() - ChargedTo(parts, promise->reservation.meta.uid) : 0;
    if (room <= 0) continue;
    const auto& namespaces = promise->reservation.spec.namespaces;
    for (auto ns = namespaces.begin(); ns != namespaces.end(); ++ns) {
      if (std::find(namespaces.begin(), ns, *ns) == ns) outlook.rooms_.emplace(*ns, Outlook::Room{promise, room});
    }
  }
  return outlook;
}

Shortfall Forward::ShortfallOf(const Promise& promise, const Stock& stock, Time now, bool occupied) const {
  const Parts none;
  Shortfall worst;
  for (const Step& step : Timeline(stock.supply, occupied ? PartsOf(stock.supply) : none, &promise, now)) {
    if (step.from < promise.start() || step.from >= promise.end()) continue;
    const int64_t capacity = CapacityAt(stock, step.from, now);
    const int64_t taken = occupied ? step.occupied + stock.foreign() : 0;
    if (step.promised + taken - capacity <= worst.devices) continue;
    worst = {step.promised + taken - capacity, step.from > now ? std::optional(step.from) : std::nullopt, capacity,
             step.promised - promise.count(), taken};
  }
  return worst;
}

void Forward::Index(const Stocks& stocks, const Pools& pools, const devices::Catalogue& catalogue, Time now) {
  for (const auto& [supply, ledger] : by_supply_) edited_.insert(supply);
  by_supply_.clear();
  next_change_.reset();
  for (auto& [name, promise] : promises_) {
    promise.judged = true;
    auto supply = ReservedSupply(promise.reservation, promise.supply.accelerator, stocks, pools, catalogue);
    promise.unresolved = supply ? std::nullopt : std::optional(std::move(supply.error()));
    const bool may_return = !supply && promise.honoured_since && promise.unresolved->IsTransient();
    promise.supply = supply.value_or(Supply{"", may_return ? promise.supply.accelerator : ""});
    if ((!supply && !may_return) || promise.end() <= now) promise.honoured_since.reset();
    if (promise.honoured_generation != promise.reservation.meta.generation.value_or(0)) {
      promise.amended = std::exchange(promise.honoured_since, std::nullopt);
    }
    if (promise.end() <= now) continue;
    KeepEarliest(next_change_, promise.start() > now ? promise.reservation.spec.start : promise.reservation.spec.end);
    if (!supply) continue;
    by_supply_[*supply].promises.push_back(&promise);
    edited_.insert(*supply);
  }
  for (auto& [supply, ledger] : by_supply_) {
    std::ranges::stable_sort(ledger.promises, std::greater(), &Promise::end);
  }
}

// A promise keeps strangers off all of its count, so that it gets back the devices that return. Running jobs count only
// against a new promise.
// NOLINTNEXTLINE(readability-make-member-function-const): it changes promises, through the ledger.
bool Forward::CountMissing(Ledger& ledger, const Stock& stock, Time now) {
  std::vector<Promise*> standing;
  std::ranges::copy_if(ledger.promises, std::back_inserter(standing),
                       [](const Promise* promise) { return promise->honoured_since.has_value(); });
  const auto is_within = [&](const Step& step) { return step.promised <= stock.Promisable(); };
  if (std::ranges::none_of(standing, &Promise::missing) &&
      std::ranges::all_of(Timeline(stock.supply, {}, nullptr, now), is_within)) {
    return false;
  }
  std::ranges::sort(standing, {}, Seniority);
  std::vector<std::optional<Time>> since;
  since.reserve(standing.size());
  for (Promise* promise : standing) since.push_back(std::exchange(promise->honoured_since, std::nullopt));
  bool changed = false;
  for (size_t i = 0; i < standing.size(); ++i) {
    Promise& promise = *standing[i];
    const int64_t missing = std::min(promise.count(), ShortfallOf(promise, stock, now, /*occupied=*/false).devices);
    changed = std::exchange(promise.missing, missing) != missing || changed;
    promise.honoured_since = since[i];
  }
  return changed;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes promises, through the ledger.
bool Forward::HonourWaiting(Ledger& ledger, const Stock& stock, Time now) {
  std::vector<Promise*> waiting;
  std::ranges::copy_if(ledger.promises, std::back_inserter(waiting),
                       [](const Promise* promise) { return !promise->honoured_since; });
  std::ranges::sort(waiting, {}, Seniority);
  // An edit that still fits keeps its seniority.
  std::ranges::stable_partition(waiting, [](const Promise* promise) { return promise->amended.has_value(); });
  bool honoured = false;
  for (Promise* promise : waiting) {
    promise->shortfall = ShortfallOf(*promise, stock, now, /*occupied=*/true);
    const auto since = std::exchange(promise->amended, std::nullopt);
    if (promise->shortfall.devices > 0) continue;
    promise->missing = 0;
    promise->honoured_since = since.value_or(now);
    promise->honoured_generation = promise->reservation.meta.generation.value_or(0);
    honoured = true;
  }
  return honoured;
}

std::set<Supply> Forward::Settle(const Stocks& stocks, const Pools& pools, const devices::Catalogue& catalogue,
                                 const std::set<Supply>& changed, bool layout, Time now) {
  if (std::exchange(reindex_, false) || layout || (next_change_ && *next_change_ <= now))
    Index(stocks, pools, catalogue, now);
  std::set<Supply> moved = std::exchange(edited_, {});
  for (auto& [supply, ledger] : by_supply_) {
    if (!moved.contains(supply) && !changed.contains(supply)) continue;
    const Stock& stock = stocks.at(supply);
    const std::pair size(stock.Promisable(), stock.Stranded());
    const bool resized = std::exchange(ledger.size, size) != size;
    if (resized && CountMissing(ledger, stock, now)) moved.insert(supply);
    if (HonourWaiting(ledger, stock, now)) moved.insert(supply);
  }
  return moved;
}

}  // namespace shunter::placement
