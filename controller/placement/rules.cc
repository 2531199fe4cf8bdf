#include "placement/rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace shunter::placement {
namespace {

std::optional<Objection> CheckLimits(const Inquiry& inquiry, bool emptied) {
  const Pool* pool = inquiry.site.pool();
  if (pool == nullptr) return std::nullopt;
  const Ledger& ledger = inquiry.ledger;
  for (const auto& [namespaces, max_devices] : pool->spec().limits) {
    if (std::ranges::find(namespaces, ledger.tenant.ns) == namespaces.end()) continue;
    int64_t used = 0;
    for (const std::string& ns : std::set(namespaces.begin(), namespaces.end())) {
      used += ledger.books.DevicesOfNamespace(ns, pool->name());
    }
    if (const Holding* own = ledger.books.FindHolding(ledger.job)) {
      for (const auto& [supply, devices] : own->devices) used -= supply.pool == pool->name() ? devices : 0;
    }
    const int64_t need = inquiry.option.TotalDevices();
    if (need + (emptied ? 0 : used) <= max_devices) continue;
    return Objection{Refusal::kPoolLimit, fmt::format("needs {}, but the pool's limit for {} is {}{}",
                                                      Plural(need, "device"), Join(namespaces, " and "), max_devices,
                                                      need > max_devices ? ": ask for fewer, or have the limit raised"
                                                                         : fmt::format(", of which {} in use", used))};
  }
  return std::nullopt;
}

std::string DescribePromise(const Ledger& ledger, const Outlook::Spare& spare, int64_t own, int64_t need,
                            int64_t left) {
  const Promise& promise = *spare.promise;
  const std::string promised =
      fmt::format("needs {}, but {}{} unpromised{}", Plural(need, "device"),
                  own > 0 ? fmt::format("its namespace's reservations have {} left and ", own) : "",
                  left == 1 ? "1 is" : fmt::format("{} are", left),
                  spare.from > ledger.now ? " from " + FormatTime(spare.from) : "");
  if (!promise.IsFor(ledger.tenant.ns)) {
    return fmt::format("{} (reservation {}); {}", promised, promise.name(),
                       spare.from > ledger.now ? "set an activeDeadlineSeconds that ends before then, or use tier Spot"
                                               : "tier Spot may borrow them");
  }
  return fmt::format("{} (its own reservation {}{})", promised, promise.name(),
                     promise.start() > ledger.now ? " starts at " + FormatTime(promise.start()) : " is in use");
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

bool IsWithinPromises(const Outlook& outlook, const Tenant& tenant, int64_t devices) {
  const Outlook::Spare* spare = outlook.SpareUntil(tenant.deadline.value_or(Time::max()));
  return spare == nullptr || devices <= spare->devices ||
         devices - outlook.RoomFor(tenant.ns) <= std::max<int64_t>(spare->devices, 0);
}

std::expected<std::vector<api::Charge>, Objection> CheckEntitlement(const Inquiry& inquiry, bool emptied) {
  const auto& [ledger, demand, option, site, holds, claims] = inquiry;
  if (auto objection = CheckLimits(inquiry, emptied)) return std::unexpected(std::move(*objection));
  const Forward& forward = ledger.books.forward();
  if (option.tier == api::Tier::kSpot || site.stock == nullptr || !forward.HasPromises(site.supply)) return {};
  const Outlook outlook = forward.OutlookOf(*site.stock, ledger.now, ledger.books.FindHolding(ledger.job), emptied);
  const int64_t need = option.TotalDevices();
  std::vector<api::Charge> charges = outlook.ChargesFor(ledger.tenant.ns, need);
  const int64_t own = TotalOf(charges);
  const Outlook::Spare* spare = outlook.SpareUntil(ledger.tenant.deadline.value_or(Time::max()));
  if (own == need || spare == nullptr) return charges;
  if (need - own > spare->devices) {
    return std::unexpected(Objection{Refusal::kReserved,
                                     DescribePromise(ledger, *spare, own, need, std::max<int64_t>(spare->devices, 0))});
  }
  // Held nodes alone would not keep an overdue job's share of the unpromised devices.
  for (const Hold& hold : ledger.holds) {
    if (emptied || hold.supply != site.supply || !ledger.IsBoundBy(hold, option.tier)) continue;
    if (need - own <= spare->devices - hold.devices) continue;
    return std::unexpected(
        Objection{Refusal::kReserved, "the unpromised devices are held for a job that has waited longer"});
  }
  return charges;
}

bool MayMove(const Ledger& ledger, const Option& option, const Supply& supply, const api::Admission& admission) {
  const Forward& forward = ledger.books.forward();
  const auto stock = ledger.books.stocks().find(supply);
  if (admission.tier == api::Tier::kSpot || stock == ledger.books.stocks().end()) return true;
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
