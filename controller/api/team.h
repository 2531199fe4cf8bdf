#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/pool.h"

// Team and DeviceUsage. A MIG slice counts in both as its share of a GPU.
namespace shunter::api {

inline constexpr std::string_view kTeamKind = "Team";
inline constexpr std::string_view kUsageKind = "DeviceUsage";
// There is only the one.
inline constexpr std::string_view kUsageName = "shunter";

// In UTC. A week begins on Monday.
enum class BudgetPeriod : uint8_t { kMonth, kWeek };
inline constexpr auto kBudgetPeriodNames = std::to_array<std::string_view>({"Month", "Week"});

inline std::span<const std::string_view> NamesOf(BudgetPeriod /*period*/) { return kBudgetPeriodNames; }
inline std::string_view NameOf(BudgetPeriod period) { return kBudgetPeriodNames.at(static_cast<size_t>(period)); }

struct Budget {
  int device_hours = 0;
  BudgetPeriod period = BudgetPeriod::kMonth;

  bool operator==(const Budget&) const = default;
};

struct TeamSpec {
  std::vector<std::string> namespaces;
  int weight = 1;
  std::optional<Budget> budget;
  std::optional<int> max_time_limit_seconds;
  std::vector<std::string> priority_class_names;
  bool preempt_lower_priority = false;
  RequestedTier default_tier = RequestedTier::kGuaranteed;

  bool operator==(const TeamSpec&) const = default;
};

struct TeamStatus {
  std::string reason;
  std::string message;
  int64_t observed_generation = 0;
  double devices = 0;
  int64_t device_hours = 0;
  double share = 0;

  bool operator==(const TeamStatus&) const = default;
};

struct Team {
  ObjectMeta meta;
  TeamSpec spec;
  TeamStatus status;
  std::optional<FieldError> error;  // The first field of the spec that could not be read.
};

struct Spending {
  double device_hours = 0;
  double cost = 0;
};

struct NamespaceUse {
  double recent_device_hours = 0;  // Each counts half as much after each half-life.
  Spending week;
  Spending month;

  const Spending& In(BudgetPeriod period) const { return period == BudgetPeriod::kWeek ? week : month; }
};

// Stored data: all use up to one moment. It is no list of changes, so writing it twice charges nothing twice.
struct UsageRecord {
  Time as_of;
  std::map<std::string, NamespaceUse, std::less<>> namespaces;
};

struct DeviceUsage {
  ObjectMeta meta;
  UsageRecord status;
};

}  // namespace shunter::api
