#pragma once

#include <map>
#include <string>
#include <string_view>

#include "api/team.h"
#include "devices/catalogue.h"

namespace shunter::placement {

// A whole device. Every MIG profile is a whole number of these parts.
inline constexpr int64_t kDeviceParts = 840;

// Of one device of the accelerator, such as "a100-80gb-mig-3g.40gb".
int64_t PartsOf(std::string_view accelerator, const devices::Catalogue& catalogue);

// In whole numbers, so that what is added can be taken out again exactly.
struct UseRate {
  int64_t held = 0;             // Parts.
  int64_t charged = 0;          // The same without those that are only promised: nominations, and nodes to come.
  int64_t micros_per_hour = 0;  // What the charged ones cost.
};

// When the period that `time` lies in begins, and when the next does.
Time StartOf(api::BudgetPeriod period, Time time);
Time EndOf(api::BudgetPeriod period, Time time);

// What each namespace has and has used. Not thread-safe.
class Usage {
 public:
  void set_half_life(Duration half_life) { half_life_ = half_life; }
  // What follows happens at this time. It never goes back.
  void SetTime(Time now) { now_ = std::max(now_, now); }
  Time now() const { return now_; }

  // The namespace has the devices from now on, or with -1 no longer.
  void Add(std::string_view ns, const UseRate& rate, int sign);
  // For a time that nothing has counted yet.
  void AddPast(std::string_view ns, const UseRate& rate, Time from, Time until);
  // Forgets what has been used, and keeps what is held.
  void Clear();
  // Raises each figure to at least what the record's has become by now.
  void RaiseTo(const api::UsageRecord& record);

  UseRate RateOf(std::string_view ns) const;
  api::NamespaceUse UseOf(std::string_view ns) const;

  double RecentHoursOf(std::string_view ns) const;
  // Of the namespaces that have anything to show.
  api::UsageRecord Record() const;
  bool IsCharging() const { return charged_ > 0; }

 private:
  struct Account {
    Time as_of;
    api::NamespaceUse use;
    UseRate rate;
  };

  double MeanLifeInHours() const;
  double Decay(Time from) const;
  api::NamespaceUse Aged(api::NamespaceUse use, Time as_of) const;
  void Charge(const UseRate& rate, Time from, Time until, api::NamespaceUse& use) const;
  Account& BringUpToDate(std::string_view ns);

  Duration half_life_ = std::chrono::weeks(1);
  Time now_;
  std::map<std::string, Account, std::less<>> accounts_;
  int64_t charged_ = 0;
};

}  // namespace shunter::placement
