#include "placement/reservations/timeline.h"

#include <algorithm>
#include <utility>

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
int64_t CapacityAt(const FlavorInfo& flavor_info, Time time, Time now, const Allocation* without = nullptr) {
  return flavor_info.Reservable() + (time > now ? 0 : flavor_info.Stranded(without));
}

auto Seniority(const Reservation* reservation) {
  return std::tie(reservation->honoured_since, reservation->object.meta.created, reservation->name());
}

}  // namespace

bool Reservation::IsFor(std::string_view ns) const {
  return std::ranges::find(object.spec.namespaces, ns) != object.spec.namespaces.end();
}

api::AcceleratorReservation Reservation::AsDecided() const {
  api::AcceleratorReservation decided = object;
  decided.status = {
      .observed_generation = honoured_generation, .honoured_since = honoured_since, .accelerator = flavor.accelerator};
  return decided;
}

std::vector<api::Charge> Availability::ChargesFor(std::string_view ns, int64_t devices) const {
  std::vector<api::Charge> charges;
  for (auto [room, end] = rooms_.equal_range(ns); room != end && devices > 0; ++room) {
    const api::AcceleratorReservation& object = room->second.reservation->object;
    charges.push_back({object.meta.name, object.meta.uid, std::min(devices, room->second.devices), object.spec.end});
    devices -= charges.back().devices;
  }
  return charges;
}

int64_t Availability::RoomFor(std::string_view ns) const {
  int64_t devices = 0;
  for (auto [room, end] = rooms_.equal_range(ns); room != end; ++room) devices += room->second.devices;
  return devices;
}

const Reservation* Availability::LackingFor(std::string_view ns) const {
  const auto found =
      std::ranges::find_if(lacking_, [&](const Reservation* reservation) { return reservation->IsFor(ns); });
  return found == lacking_.end() ? nullptr : *found;
}

const Availability::Spare* Availability::SpareUntil(Time until) const {
  const auto later = std::ranges::lower_bound(spare_, until, {}, &Spare::from);
  return later == spare_.begin() ? nullptr : &*std::prev(later);
}

// A flavor's load from `from` until the next step.
struct ReservationTimeline::Step {
  Time from;
  int64_t reserved = 0;
  int64_t occupied = 0;
  const Reservation* reservation = nullptr;  // The last to start of those in force.
};

void ReservationTimeline::Set(api::AcceleratorReservation object) {
  Reservation& reservation = reservations_[object.meta.name];
  const api::ObjectMeta& known = reservation.object.meta;
  const bool same = known.uid == object.meta.uid;
  if (!same || known.generation != object.meta.generation) {
    edited_.insert(reservation.flavor);
    reindex_ = true;
  }
  if (!same || !reservation.judged) {
    reservation.honoured_since = object.status.honoured_since;
    reservation.honoured_generation = object.status.observed_generation;
    reservation.flavor.accelerator = object.status.accelerator;
    reservation.judged = false;
  }
  reservation.object = std::move(object);
}

void ReservationTimeline::Remove(const std::string& name) {
  const auto found = reservations_.find(name);
  if (found == reservations_.end()) return;
  edited_.insert(found->second.flavor);
  for (auto& [flavor, of_flavor] : by_flavor_) std::erase(of_flavor.reservations, &found->second);
  reservations_.erase(found);
  reindex_ = true;
}

void ReservationTimeline::CountParts(const Allocation& allocation, const Flavor& flavor, int sign, Parts& parts) {
  if (allocation.terms.IsSpot()) return;
  const Time until = allocation.terms.end.value_or(Time::max());
  int64_t rest = ValueIn(allocation.devices, flavor);
  for (const api::Charge& charge : allocation.terms.admission.charges) {
    const int64_t devices = flavor == allocation.terms.flavor ? std::clamp<int64_t>(charge.devices, 0, rest) : 0;
    AddTo(parts, std::pair(charge.uid, until), sign * devices);
    rest -= devices;
  }
  AddTo(parts, std::pair("", until), sign * rest);
}

void ReservationTimeline::Count(const Allocation& allocation, int sign) {
  for (const auto& [flavor, devices] : allocation.devices) {
    CountParts(allocation, flavor, sign, parts_[flavor]);
    if (parts_[flavor].empty()) parts_.erase(flavor);
  }
}

const ReservationTimeline::Parts& ReservationTimeline::PartsOf(const Flavor& flavor) const {
  static const Parts kNone;
  const auto found = parts_.find(flavor);
  return found == parts_.end() ? kNone : found->second;
}

const Reservation* ReservationTimeline::Find(const api::Charge& charge) const {
  const auto found = reservations_.find(charge.reservation);
  return found == reservations_.end() || found->second.object.meta.uid != charge.uid ? nullptr : &found->second;
}

int64_t ReservationTimeline::Used(const Reservation& reservation) const {
  return ChargedTo(PartsOf(reservation.flavor), reservation.object.meta.uid);
}

std::vector<ReservationTimeline::Step> ReservationTimeline::LoadOverTime(const Flavor& flavor, const Parts& parts,
                                                                         const Reservation* assumed, Time now) const {
  std::vector<Step> changes;
  const auto add = [&](Time from, Time until, Step load) {
    load.from = std::max(from, now);
    if (load.from >= until) return;
    changes.push_back(load);
    if (until != Time::max()) changes.push_back({until, -load.reserved, -load.occupied, load.reservation});
  };
  // A charged job is Guaranteed until its reservation ends. An active one covers it meanwhile.
  std::map<std::string_view, Time> counts_until;
  // The jobs' devices, by the first start or end of a reservation that they do not live to see. Only at those times can
  // the load rise, so there are no more steps with many jobs than with few.
  std::map<Time, int64_t> gone_by = {{now, 0}, {Time::max(), 0}};
  if (const auto of_flavor = by_flavor_.find(flavor); of_flavor != by_flavor_.end()) {
    for (const Reservation* reservation : of_flavor->second.reservations) {
      const std::string& uid = reservation->object.meta.uid;
      const bool honoured = reservation->honoured_since || reservation == assumed;
      gone_by.insert({{reservation->start(), 0}, {reservation->end(), 0}});
      const int64_t used = ChargedTo(parts, uid);
      const bool covers = honoured && reservation->start() <= now;
      if (used > 0) counts_until[uid] = covers ? now : reservation->end();
      const int64_t excess = covers ? std::max<int64_t>(0, used - reservation->count()) : 0;
      if (honoured) add(reservation->start(), reservation->end(), {{}, reservation->count(), excess, reservation});
    }
  }
  for (const auto& [part, devices] : parts) {
    const auto charged = counts_until.find(part.first);
    const Time until = charged == counts_until.end() ? part.second : std::min(part.second, charged->second);
    gone_by.lower_bound(until)->second += devices;
  }
  for (const auto& [until, devices] : gone_by) {
    if (devices != 0) add(now, until, {{}, 0, devices});
  }
  std::ranges::stable_sort(changes, {}, &Step::from);
  std::vector<Step> steps = {{now}};
  std::vector<const Reservation*> in_force;
  for (const Step& change : changes) {
    if (change.from != steps.back().from) steps.push_back({change.from, steps.back().reserved, steps.back().occupied});
    if (change.reserved > 0) in_force.push_back(change.reservation);
    if (change.reserved < 0) std::erase(in_force, change.reservation);
    steps.back().reserved += change.reserved;
    steps.back().occupied += change.occupied;
    steps.back().reservation = in_force.empty() ? nullptr : in_force.back();
  }
  return steps;
}

Availability ReservationTimeline::AvailabilityOf(const FlavorInfo& flavor_info, Time now, const Allocation* without,
                                                 bool emptied, std::span<const Allocation* const> preempted) const {
  Availability availability;
  const auto of_flavor = by_flavor_.find(flavor_info.flavor);
  if (of_flavor == by_flavor_.end()) return availability;
  std::vector<const Allocation*> gone(preempted.begin(), preempted.end());
  if (without != nullptr) gone.push_back(without);
  Parts others;
  if (!emptied && !gone.empty()) {
    others = PartsOf(flavor_info.flavor);
    for (const Allocation* allocation : gone) CountParts(*allocation, flavor_info.flavor, -1, others);
  }
  const Parts& parts = !gone.empty() || emptied ? others : PartsOf(flavor_info.flavor);
  for (const Step& step : LoadOverTime(flavor_info.flavor, parts, nullptr, now)) {
    const int64_t capacity = emptied ? flavor_info.Reservable() : CapacityAt(flavor_info, step.from, now, without);
    const int64_t spare = capacity - flavor_info.foreign() - step.reserved - step.occupied;
    if (step.reservation == nullptr || (!availability.spare_.empty() && spare >= availability.spare_.back().devices))
      continue;
    availability.spare_.push_back({step.from, spare, step.reservation});
  }
  for (const Reservation* reservation : of_flavor->second.reservations) {
    if (reservation->missing > 0 && reservation->IsActive(now)) availability.lacking_.push_back(reservation);
    const int64_t room =
        reservation->IsActive(now) ? reservation->kept() - ChargedTo(parts, reservation->object.meta.uid) : 0;
    if (room <= 0) continue;
    const auto& namespaces = reservation->object.spec.namespaces;
    for (auto ns = namespaces.begin(); ns != namespaces.end(); ++ns) {
      if (std::find(namespaces.begin(), ns, *ns) == ns)
        availability.rooms_.emplace(*ns, Availability::Room{reservation, room});
    }
  }
  return availability;
}

Shortfall ReservationTimeline::ShortfallOf(const Reservation& reservation, const FlavorInfo& flavor_info, Time now,
                                           bool occupied) const {
  const Parts none;
  Shortfall worst;
  for (const Step& step :
       LoadOverTime(flavor_info.flavor, occupied ? PartsOf(flavor_info.flavor) : none, &reservation, now)) {
    if (step.from < reservation.start() || step.from >= reservation.end()) continue;
    const int64_t capacity = CapacityAt(flavor_info, step.from, now);
    const int64_t taken = occupied ? step.occupied + flavor_info.foreign() : 0;
    if (step.reserved + taken - capacity <= worst.devices) continue;
    worst = {step.reserved + taken - capacity, step.from > now ? std::optional(step.from) : std::nullopt, capacity,
             step.reserved - reservation.count(), taken};
  }
  return worst;
}

void ReservationTimeline::Index(const FlavorInfos& flavor_infos, const Pools& pools,
                                const devices::Catalogue& catalogue, Time now) {
  for (const auto& [flavor, of_flavor] : by_flavor_) edited_.insert(flavor);
  by_flavor_.clear();
  next_change_.reset();
  for (auto& [name, reservation] : reservations_) {
    reservation.judged = true;
    auto flavor = ReservedFlavor(reservation.object, reservation.flavor.accelerator, flavor_infos, pools, catalogue);
    reservation.unresolved = flavor ? std::nullopt : std::optional(std::move(flavor.error()));
    const bool may_return = !flavor && reservation.honoured_since && reservation.unresolved->transient;
    reservation.flavor = flavor.value_or(Flavor{"", may_return ? reservation.flavor.accelerator : ""});
    if ((!flavor && !may_return) || reservation.end() <= now || reservation.object.spec.maintenance)
      reservation.honoured_since.reset();
    if (reservation.honoured_generation != reservation.object.meta.generation.value_or(0)) {
      reservation.amended = std::exchange(reservation.honoured_since, std::nullopt);
    }
    if (reservation.end() <= now) continue;
    KeepEarliest(next_change_, reservation.start() > now ? reservation.object.spec.start : reservation.object.spec.end);
    if (!flavor || reservation.object.spec.maintenance) continue;
    by_flavor_[*flavor].reservations.push_back(&reservation);
    edited_.insert(*flavor);
  }
  for (auto& [flavor, of_flavor] : by_flavor_) {
    std::ranges::stable_sort(of_flavor.reservations, std::greater(), &Reservation::end);
  }
}

// A reservation keeps strangers off all of its count, so that it gets back the devices that return. Running jobs count
// only against a new one.
// NOLINTNEXTLINE(readability-make-member-function-const): it changes reservations, through `of_flavor`.
bool ReservationTimeline::CountMissing(OfFlavor& of_flavor, const FlavorInfo& flavor_info, Time now) {
  std::vector<Reservation*> standing;
  std::ranges::copy_if(of_flavor.reservations, std::back_inserter(standing),
                       [](const Reservation* reservation) { return reservation->honoured_since.has_value(); });
  const auto is_within = [&](const Step& step) { return step.reserved <= flavor_info.Reservable(); };
  if (std::ranges::none_of(standing, &Reservation::missing) &&
      std::ranges::all_of(LoadOverTime(flavor_info.flavor, {}, nullptr, now), is_within)) {
    return false;
  }
  std::ranges::sort(standing, {}, Seniority);
  std::vector<std::optional<Time>> since;
  since.reserve(standing.size());
  for (Reservation* reservation : standing) since.push_back(std::exchange(reservation->honoured_since, std::nullopt));
  bool changed = false;
  for (size_t i = 0; i < standing.size(); ++i) {
    Reservation& reservation = *standing[i];
    const int64_t missing =
        std::min(reservation.count(), ShortfallOf(reservation, flavor_info, now, /*occupied=*/false).devices);
    changed = std::exchange(reservation.missing, missing) != missing || changed;
    reservation.honoured_since = since[i];
  }
  return changed;
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes reservations, through `of_flavor`.
bool ReservationTimeline::HonourWaiting(OfFlavor& of_flavor, const FlavorInfo& flavor_info, Time now) {
  std::vector<Reservation*> waiting;
  std::ranges::copy_if(of_flavor.reservations, std::back_inserter(waiting),
                       [](const Reservation* reservation) { return !reservation->honoured_since; });
  std::ranges::sort(waiting, {}, Seniority);
  // An edit that still fits keeps its seniority.
  std::ranges::stable_partition(waiting,
                                [](const Reservation* reservation) { return reservation->amended.has_value(); });
  bool honoured = false;
  for (Reservation* reservation : waiting) {
    reservation->shortfall = ShortfallOf(*reservation, flavor_info, now, /*occupied=*/true);
    const auto since = std::exchange(reservation->amended, std::nullopt);
    if (reservation->shortfall.devices > 0) continue;
    reservation->missing = 0;
    reservation->honoured_since = since.value_or(now);
    reservation->honoured_generation = reservation->object.meta.generation.value_or(0);
    honoured = true;
  }
  return honoured;
}

std::set<Flavor> ReservationTimeline::Settle(const FlavorInfos& flavor_infos, const Pools& pools,
                                             const devices::Catalogue& catalogue, const std::set<Flavor>& changed,
                                             bool layout, Time now) {
  if (std::exchange(reindex_, false) || layout || (next_change_ && *next_change_ <= now))
    Index(flavor_infos, pools, catalogue, now);
  std::set<Flavor> moved = std::exchange(edited_, {});
  for (auto& [flavor, of_flavor] : by_flavor_) {
    if (!moved.contains(flavor) && !changed.contains(flavor)) continue;
    const FlavorInfo& flavor_info = flavor_infos.at(flavor);
    const std::pair size(flavor_info.Reservable(), flavor_info.Stranded());
    const bool resized = std::exchange(of_flavor.size, size) != size;
    if (resized && CountMissing(of_flavor, flavor_info, now)) moved.insert(flavor);
    if (HonourWaiting(of_flavor, flavor_info, now)) moved.insert(flavor);
  }
  return moved;
}

}  // namespace shunter::placement
