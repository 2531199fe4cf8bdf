#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/pool.h"
#include "placement/cache/node_info.h"

// What is reserved, now and later.
namespace shunter::placement {

// Where a flavor's reservations and Guaranteed jobs pass its capacity by the most.
struct Shortfall {
  int64_t devices = 0;
  std::optional<Time> at;  // Nothing for now.
  int64_t capacity = 0;
  int64_t reserved = 0;  // To other reservations.
  int64_t occupied = 0;  // By Guaranteed jobs outside reservations, and by other people's pods.
};

// Why a reservation names no flavor.
struct Unresolved {
  std::string_view reason;
  std::string message;
  bool transient = false;  // As when the pool's nodes are replaced, or their device plugin restarts.
};

// The flavor that a reservation's pool, accelerator and profile name. NodeSubset several, `so_far` is kept.
std::expected<Flavor, Unresolved> ReservedFlavor(const api::AcceleratorReservation& reservation,
                                                 const std::string& so_far, const FlavorInfos& flavor_infos,
                                                 const Pools& pools, const devices::Catalogue& catalogue);

// A reservation, and what has been decided of it. One for maintenance has no flavor, and the cache marks its nodes.
struct Reservation {
  api::AcceleratorReservation object;
  Flavor flavor;
  std::optional<Unresolved> unresolved;
  std::optional<Time> honoured_since;
  int64_t honoured_generation = 0;  // An edit is judged like a new reservation.
  std::optional<Time> amended;      // While that is under way: since when it was honoured.
  Shortfall shortfall;              // While it is not honoured.
  int64_t missing = 0;  // While it is honoured: what its pool has lost of it. The newest reservations lose first.
  bool judged = false;  // Until then, its stored status says whether it is honoured.

  const std::string& name() const { return object.meta.name; }
  int64_t count() const { return object.spec.count; }
  Time start() const { return object.spec.start.value_or(Time::min()); }
  Time end() const { return object.spec.end.value_or(Time::max()); }
  // What its owners can count on.
  int64_t kept() const { return honoured_since && !unresolved ? count() - missing : 0; }
  bool IsActive(Time now) const { return honoured_since && !unresolved && start() <= now && now < end(); }
  bool IsFor(std::string_view ns) const;
  // The object, with what has been decided in its status.
  api::AcceleratorReservation AsDecided() const;
};

// What a Guaranteed job may take from one flavor. It is valid until the cache changes.
class Availability {
 public:
  // The fewest devices that no reservation needs, from now until some time.
  struct Spare {
    Time from;
    int64_t devices = 0;
    const Reservation* reservation = nullptr;  // One that is in force then.
  };

  // Draws on the namespace's active reservations, those that end last first. It may fall short of `devices`.
  std::vector<api::Charge> ChargesFor(std::string_view ns, int64_t devices) const;
  int64_t RoomFor(std::string_view ns) const;
  // An active reservation of the namespace that has lost devices, or null.
  const Reservation* LackingFor(std::string_view ns) const;
  // Null when nothing is reserved before `until`.
  const Spare* SpareUntil(Time until) const;

 private:
  friend class ReservationTimeline;
  struct Room {
    const Reservation* reservation = nullptr;
    int64_t devices = 0;
  };

  std::vector<const Reservation*> lacking_;
  std::vector<Spare> spare_;                     // Falling.
  std::multimap<std::string_view, Room> rooms_;  // By namespace.
};

// Not thread-safe.
class ReservationTimeline {
 public:
  using Reservations = std::map<std::string, Reservation, std::less<>>;

  void Set(api::AcceleratorReservation object);
  void Remove(const std::string& name);
  // Enters a job's Guaranteed devices, or with -1 takes them out.
  void Count(const Allocation& allocation, int sign);

  // Decides which reservations are honoured. `changed` are the flavors whose devices have changed since the last
  // call, and `layout` tells that flavors or pools have come or gone. Returns the flavors whose reservations changed.
  std::set<Flavor> Settle(const FlavorInfos& flavor_infos, const Pools& pools, const devices::Catalogue& catalogue,
                          const std::set<Flavor>& changed, bool layout, Time now);

  // When a reservation next starts or ends.
  std::optional<Time> next_change() const { return next_change_; }
  const Reservations& reservations() const { return reservations_; }
  bool HasReservations(const Flavor& flavor) const { return by_flavor_.contains(flavor); }
  // The reservation that is charged, unless it is gone.
  const Reservation* Find(const api::Charge& charge) const;
  int64_t Used(const Reservation& reservation) const;

  // As if `without`, which may be null, and the `preempted` held nothing. `emptied` leaves out every job.
  Availability AvailabilityOf(const FlavorInfo& flavor_info, Time now, const Allocation* without = nullptr,
                              bool emptied = false, std::span<const Allocation* const> preempted = {}) const;

  // With the reservation taken as honoured. Guaranteed jobs and other pods count only if `occupied`.
  Shortfall ShortfallOf(const Reservation& reservation, const FlavorInfo& flavor_info, Time now, bool occupied) const;

 private:
  // Guaranteed devices by the UID of the reservation charged, if any, and by their job's end.
  using Parts = std::map<std::pair<std::string, Time>, int64_t>;
  struct Step;
  struct OfFlavor {
    std::vector<Reservation*> reservations;           // Those that have not ended.
    std::optional<std::pair<int64_t, int64_t>> size;  // The reservable and the stranded devices, when last settled.
  };

  static void CountParts(const Allocation& allocation, const Flavor& flavor, int sign, Parts& parts);
  const Parts& PartsOf(const Flavor& flavor) const;
  std::vector<Step> LoadOverTime(const Flavor& flavor, const Parts& parts, const Reservation* assumed, Time now) const;
  void Index(const FlavorInfos& flavor_infos, const Pools& pools, const devices::Catalogue& catalogue, Time now);
  bool CountMissing(OfFlavor& of_flavor, const FlavorInfo& flavor_info, Time now);
  bool HonourWaiting(OfFlavor& of_flavor, const FlavorInfo& flavor_info, Time now);

  Reservations reservations_;
  std::map<Flavor, OfFlavor> by_flavor_;
  std::map<Flavor, Parts> parts_;
  std::set<Flavor> edited_;  // Where a reservation stood that has been edited or removed.
  bool reindex_ = false;
  std::optional<Time> next_change_;
};

}  // namespace shunter::placement
