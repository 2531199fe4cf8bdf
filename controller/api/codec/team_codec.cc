#include "api/codec/codec.h"
#include "api/codec/mappings.h"

namespace shunter::api {

void Map(Fields& field, Budget& budget) {
  budget.device_hours = field.reading() ? -1 : budget.device_hours;
  field.InRange("deviceHours", budget.device_hours, 0, INT32_MAX);
  field.Require(budget.device_hours >= 0, "needs the field deviceHours");
  field("period", budget.period);
}

void Map(Fields& field, TeamSpec& spec) {
  field.Required("namespaces", spec.namespaces);
  field.InRange("weight", spec.weight, 1, INT32_MAX);
  field("budget", spec.budget);
  field("maxTimeLimitSeconds", spec.max_time_limit_seconds);
  field.Require(spec.max_time_limit_seconds.value_or(1) > 0, "maxTimeLimitSeconds must be at least 1");
  field("priorityClassNames", spec.priority_class_names);
  field("preemptLowerPriority", spec.preempt_lower_priority);
  field("defaultTier", spec.default_tier);
}

void Map(Fields& field, TeamStatus& status) {
  field("reason", status.reason);
  field("message", status.message);
  field("observedGeneration", status.observed_generation);
  field("devices", status.devices);
  field("deviceHours", status.device_hours);
  field("share", status.share);
}

void Map(Fields& field, Spending& spending) {
  field("deviceHours", spending.device_hours);
  field.Sparse("cost", spending.cost);
}

void Map(Fields& field, NamespaceUse& use) {
  field("recentDeviceHours", use.recent_device_hours);
  field("week", use.week);
  field("month", use.month);
}

void Map(Fields& field, UsageRecord& record) {
  field("asOf", record.as_of);
  field("namespaces", record.namespaces);
}

Team DecodeTeam(const nlohmann::json& object) { return DecodeWithError<Team>(object); }

DeviceUsage DecodeUsage(const nlohmann::json& object) {
  return {DecodeMeta(object), At<UsageRecord>(object, "status")};
}

std::string EncodeStatusUpdate(const ObjectMeta& team, const TeamStatus& status) {
  return WriteStatusUpdate(kShunterApiVersion, kTeamKind, team, status);
}

std::string Encode(const DeviceUsage& usage) {
  return WriteStatusUpdate(kShunterApiVersion, kUsageKind, usage.meta, usage.status);
}

}  // namespace shunter::api
