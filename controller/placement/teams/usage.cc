#include "placement/teams/usage.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "devices/names.h"
#include "placement/flavor.h"

namespace shunter::placement {
namespace {

using api::BudgetPeriod;

constexpr std::array kSpendings = {std::pair(BudgetPeriod::kWeek, &api::NamespaceUse::week),
                                   std::pair(BudgetPeriod::kMonth, &api::NamespaceUse::month)};

double Devices(int64_t parts) { return static_cast<double>(parts) / kDeviceParts; }

}  // namespace

int64_t PartsOf(std::string_view accelerator, const devices::Catalogue& catalogue) {
  constexpr std::string_view kMig = "-mig-";
  constexpr int kUsualMigUnits = 7;
  const size_t mig = accelerator.find(kMig);
  if (mig == std::string_view::npos) return kDeviceParts;
  const devices::Model* model = catalogue.FindModel(accelerator.substr(0, mig));
  const int units = model != nullptr ? model->mig_units.value_or(kUsualMigUnits) : kUsualMigUnits;
  return kDeviceParts * devices::ProfileUnits(accelerator.substr(mig + kMig.size())) / units;
}

Time StartOf(BudgetPeriod period, Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  if (period == BudgetPeriod::kWeek) return day - (std::chrono::weekday(day) - std::chrono::Monday);
  const std::chrono::year_month_day date(day);
  return std::chrono::sys_days(date.year() / date.month() / 1);
}

Time EndOf(BudgetPeriod period, Time time) {
  return StartOf(period, StartOf(period, time) + std::chrono::days(period == BudgetPeriod::kWeek ? 7 : 31));
}

double Usage::MeanLifeInHours() const { return InHours(half_life_) / std::numbers::ln2; }

double Usage::Decay(Time from) const {
  return std::exp(-InHours(std::max(now_ - from, Duration())) / MeanLifeInHours());
}

api::NamespaceUse Usage::Aged(api::NamespaceUse use, Time as_of) const {
  use.recent_device_hours *= Decay(as_of);
  for (const auto& [period, spending] : kSpendings) {
    if (as_of < StartOf(period, now_)) use.*spending = {};
  }
  return use;
}

void Usage::Charge(const UseRate& rate, Time from, Time until, api::NamespaceUse& use) const {
  constexpr double kMicro = 1e-6;
  if (rate.charged == 0 || until <= from) return;
  use.recent_device_hours += Devices(rate.charged) * MeanLifeInHours() * (Decay(until) - Decay(from));
  for (const auto& [period, spending] : kSpendings) {
    const double hours = InHours(std::max(until - std::max(from, StartOf(period, now_)), Duration()));
    (use.*spending).device_hours += Devices(rate.charged) * hours;
    (use.*spending).cost += static_cast<double>(rate.micros_per_hour) * kMicro * hours;
  }
}

api::NamespaceUse Usage::UseOf(std::string_view ns) const {
  const Account* account = FindIn(accounts_, ns);
  if (account == nullptr) return {};
  api::NamespaceUse use = Aged(account->use, account->as_of);
  Charge(account->rate, account->as_of, now_, use);
  return use;
}

// The queue asks for it often, so it leaves the calendar out.
double Usage::RecentHoursOf(std::string_view ns) const {
  const Account* account = FindIn(accounts_, ns);
  if (account == nullptr) return 0;
  return std::lerp(Devices(account->rate.charged) * MeanLifeInHours(), account->use.recent_device_hours,
                   Decay(account->as_of));
}

UseRate Usage::RateOf(std::string_view ns) const {
  const Account* account = FindIn(accounts_, ns);
  return account != nullptr ? account->rate : UseRate();
}

Usage::Account& Usage::BringUpToDate(std::string_view ns) {
  Account& account = accounts_.try_emplace(std::string(ns), Account{now_}).first->second;
  if (account.as_of != now_) account = {now_, UseOf(ns), account.rate};
  return account;
}

void Usage::Add(std::string_view ns, const UseRate& rate, int sign) {
  if (rate.held == 0) return;
  UseRate& sum = BringUpToDate(ns).rate;
  sum.held += sign * rate.held;
  sum.charged += sign * rate.charged;
  sum.micros_per_hour += sign * rate.micros_per_hour;
  charged_ += sign * rate.charged;
}

void Usage::AddPast(std::string_view ns, const UseRate& rate, Time from, Time until) {
  Charge(rate, from, std::min(until, now_), BringUpToDate(ns).use);
}

void Usage::Clear() {
  for (auto& [ns, account] : accounts_) account = {now_, {}, account.rate};
}

void Usage::RaiseTo(const api::UsageRecord& record) {
  for (const auto& [ns, stored] : record.namespaces) {
    const api::NamespaceUse least = Aged(stored, record.as_of);
    api::NamespaceUse& use = BringUpToDate(ns).use;
    use.recent_device_hours = std::max(use.recent_device_hours, least.recent_device_hours);
    for (const auto& [period, spending] : kSpendings) {
      if ((least.*spending).device_hours > (use.*spending).device_hours) use.*spending = least.*spending;
    }
  }
}

api::UsageRecord Usage::Record() const {
  constexpr double kNegligibleHours = 0.001;
  api::UsageRecord record{now_};
  for (const auto& [ns, account] : accounts_) {
    const api::NamespaceUse use = UseOf(ns);
    if (account.rate.held > 0 || use.recent_device_hours > kNegligibleHours ||
        use.week.device_hours + use.month.device_hours > 0)
      record.namespaces.emplace(ns, use);
  }
  return record;
}

}  // namespace shunter::placement
