#include "placement/admission/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {
namespace {

struct Excess {
  const api::PoolLimit* limit = nullptr;
  int64_t used = 0;
};

// `freed` is taken off the use, which stops at zero.
std::optional<Excess> FindExcess(const Books& books, const std::string& ns, const Pool* pool, int64_t need,
                                 int64_t freed) {
  if (pool == nullptr) return std::nullopt;
  for (const api::PoolLimit& limit : pool->spec().limits) {
    const auto& names = limit.namespaces;
    if (std::ranges::find(names, ns) == names.end()) continue;
    int64_t used = 0;
    for (auto name = names.begin(); name != names.end(); ++name) {
      if (std::find(names.begin(), name, *name) == name) used += books.DevicesOfNamespace(*name, pool->name());
    }
    used -= std::min(used, freed);
    if (need + used > limit.max_devices) return Excess{&limit, used};
  }
  return std::nullopt;
}

std::optional<Objection> CheckLimits(const Inquiry& inquiry, bool emptied) {
  const Ledger& ledger = inquiry.ledger;
  int64_t freed = 0;
  if (const Holding* own = ledger.books.FindHolding(ledger.job)) {
    for (const auto& [supply, devices] : own->devices) freed += supply.pool == inquiry.site.supply.pool ? devices : 0;
  }
  const int64_t need = DevicesOn(inquiry.option, inquiry.site);
  const auto excess =
      FindExcess(ledger.books, ledger.tenant.ns, inquiry.site.pool(), need, emptied ? INT64_MAX : freed);
  if (!excess) return std::nullopt;
  const auto& [namespaces, max_devices] = *excess->limit;
  return Objection{Refusal::kPoolLimit,
                   fmt::format("needs {}, but the pool's limit for {} is {}{}", Plural(need, "device"),
                               Join(namespaces, " and "), max_devices,
                               need > max_devices ? ": ask for fewer, or have the limit raised"
                                                  : fmt::format(", with {} in use", excess->used))};
}

// Held nodes alone would not keep an overdue job's share of the unpromised devices.
const Hold* HoldOn(std::span<const Hold> holds, const Supply& supply, int priority) {
  const auto found = std::ranges::find_if(holds, [&](const Hold& hold) {
    return hold.tier == api::Tier::kGuaranteed && hold.priority >= priority && hold.supply == supply;
  });
  return found == holds.end() ? nullptr : &*found;
}

std::string DescribePromise(const Ledger& ledger, const Outlook::Spare& spare, int64_t own, int64_t need,
                            int64_t left) {
  // The namespace's own says more than whichever is in force.
  const Promise* named = spare.promise;
  for (const auto& [name, other] : ledger.books.forward().promises()) {
    if (other.missing > 0 && other.supply == named->supply && other.IsActive(ledger.now) &&
        other.IsFor(ledger.tenant.ns))
      named = &other;
  }
  const Promise& promise = *named;
  const std::string promised =
      fmt::format("needs {}, but {}{} unpromised{}", Plural(need, "device"),
                  own > 0 ? fmt::format("its namespace's reservations have {} left and ", own) : "",
                  left == 1 ? "1 is" : fmt::format("{} are", left),
                  spare.from > ledger.now ? " from " + FormatTime(spare.from) : "");
  if (!promise.IsFor(ledger.tenant.ns)) {
    return fmt::format(
        "{} (reservation {}); {}", promised, promise.name(),
        spare.from > ledger.now
            ? "use tier Spot, or submit the job again with an activeDeadlineSeconds that ends before then"
            : "tier Spot may borrow them");
  }
  std::string state = promise.start() > ledger.now ? "starts at " + FormatTime(promise.start()) : "is in use";
  if (promise.missing > 0) state = fmt::format("lacks {} until nodes come back", Plural(promise.missing, "device"));
  return fmt::format("{} (its own reservation {} {})", promised, promise.name(), state);
}

}  // namespace

int64_t TotalOf(const std::vector<api::Charge>& charges) {
  int64_t devices = 0;
  for (const api::Charge& charge : charges) devices += charge.devices;
  return devices;
}

std::optional<Objection> CheckGroup(const Ledger& ledger) {
  constexpr size_t kMaxNamed = 3;
  const Tenant& tenant = ledger.tenant;
  if (tenant.group.empty()) return std::nullopt;
  std::vector<std::string> members = ledger.books.MembersOf(tenant.group);
  std::erase(members, ledger.job);
  if (std::ssize(members) < tenant.group_limit) return std::nullopt;
  const std::string more = members.size() > kMaxNamed ? fmt::format(" and {} more", members.size() - kMaxNamed) : "";
  members.resize(std::min(members.size(), kMaxNamed));
  for (std::string& job : members) job.erase(0, tenant.ns.size() + 1);
  return Objection{Refusal::kConcurrencyLimit,
                   fmt::format("the group {} runs {} at a time, and is taken by {}{}",
                               OneLine(tenant.group.substr(tenant.ns.size() + 1)), Plural(tenant.group_limit, "job"),
                               Join(members, ", "), more)};
}

Standing StandingOf(const Books& books, const Tenant& tenant, const Option& option, const Site& site,
                    std::span<const Hold> holds, Memo& memo, Time now) {
  if (site.stock == nullptr) return Standing::kOrdinary;
  const int64_t need = DevicesOn(option, site);
  if (FindExcess(books, tenant.ns, site.pool(), need, 0)) return Standing::kBarred;
  if (option.tier == api::Tier::kSpot) return Standing::kOrdinary;
  const Outlook& outlook = memo.OutlookOf(books, *site.stock, now);
  const int64_t outside = need - outlook.RoomFor(tenant.ns);
  if (outside <= 0) return Standing::kPromised;
  const Outlook::Spare* spare = outlook.SpareUntil(tenant.deadline.value_or(Time::max()));
  if (spare == nullptr) return Standing::kOrdinary;
  if (outside > spare->devices) return Standing::kBarred;
  const Hold* hold = HoldOn(holds, site.supply, tenant.priority);
  return hold != nullptr && outside > spare->devices - hold->devices ? Standing::kBarred : Standing::kOrdinary;
}

std::expected<std::vector<api::Charge>, Objection> CheckEntitlement(const Inquiry& inquiry, bool emptied) {
  const auto& [ledger, demand, option, site, holds, claims, may_grow] = inquiry;
  if (auto objection = CheckLimits(inquiry, emptied)) return std::unexpected(std::move(*objection));
  const Forward& forward = ledger.books.forward();
  if (option.tier == api::Tier::kSpot || site.stock == nullptr || !forward.HasPromises(site.supply)) return {};
  const bool shared = ledger.memo != nullptr;
  const Outlook afresh =
      shared ? Outlook() : forward.OutlookOf(*site.stock, ledger.now, ledger.books.FindHolding(ledger.job), emptied);
  const Outlook& outlook = shared ? ledger.memo->OutlookOf(ledger.books, *site.stock, ledger.now, emptied) : afresh;
  const int64_t need = DevicesOn(option, site);
  std::vector<api::Charge> charges = outlook.ChargesFor(ledger.tenant.ns, need);
  const int64_t own = TotalOf(charges);
  const Outlook::Spare* spare = outlook.SpareUntil(ledger.tenant.deadline.value_or(Time::max()));
  if (own == need || spare == nullptr) return charges;
  if (need - own > spare->devices) {
    return std::unexpected(Objection{Refusal::kReserved,
                                     DescribePromise(ledger, *spare, own, need, std::max<int64_t>(spare->devices, 0))});
  }
  const Hold* hold = emptied ? nullptr : HoldOn(ledger.holds, site.supply, ledger.tenant.priority);
  if (hold != nullptr && hold->job != ledger.job && need - own > spare->devices - hold->devices) {
    return std::unexpected(
        Objection{Refusal::kNodesHeld, "the unpromised devices are held for a job that has waited longer"});
  }
  return charges;
}

bool MayMove(const Ledger& ledger, const Option& option, const Supply& supply, const api::Admission& admission) {
  const Forward& forward = ledger.books.forward();
  const auto stock = ledger.books.stocks().find(supply);
  if (stock == ledger.books.stocks().end()) return true;
  // Its devices on a node that is gone have not counted against a limit since, and others may have used that room.
  if (CheckLimits({ledger, {}, option, {supply, &stock->second}}, /*emptied=*/false)) return false;
  if (admission.tier == api::Tier::kSpot) return true;
  int64_t outside = option.TotalDevices();
  for (const api::Charge& charge : admission.charges) {
    const Promise* promise = forward.Find(charge);
    if (promise != nullptr && promise->supply == supply && promise->IsActive(ledger.now)) outside -= charge.devices;
  }
  const Outlook outlook = forward.OutlookOf(stock->second, ledger.now, ledger.books.FindHolding(ledger.job));
  const Outlook::Spare* spare = outlook.SpareUntil(ledger.tenant.deadline.value_or(Time::max()));
  return outside <= 0 || spare == nullptr || outside <= spare->devices;
}

}  // namespace shunter::placement
