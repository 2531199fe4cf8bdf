#include "api/codec/codec.h"

#include "api/codec/mappings.h"

namespace shunter::api {

std::span<const std::string_view> NamesOf(ReservationPhase /*phase*/) { return kReservationPhaseNames; }

void Map(Fields& field, PoolLimit& limit) {
  field("namespaces", limit.namespaces);
  field.InRange("maxDevices", limit.max_devices, 0, INT32_MAX);
}

void Map(Fields& field, Autoscaling& autoscaling) {
  field("accelerator", autoscaling.accelerator);
  field("topology", autoscaling.topology);
  field("devicesPerNode", autoscaling.devices_per_node);
  field("maxNodes", autoscaling.max_nodes);
  field("timeoutSeconds", autoscaling.timeout_seconds);
}

void Map(Fields& field, PoolSpec& spec) {
  field("nodeSelector", spec.node_selector);
  field("tolerations", spec.tolerations);
  field("tiers", spec.tiers);
  field("limits", spec.limits);
  field("podAnnotations", spec.pod_annotations);
  field("costPerDeviceHour", spec.cost_per_device_hour);
  field.InRange("minRunSeconds", spec.min_run_seconds, 0, INT32_MAX);
  field("autoscaling", spec.autoscaling);
}

void Map(Fields& field, PoolStatus& status) {
  field("phase", status.phase);
  field("reason", status.reason);
  field("message", status.message);
  field("observedGeneration", status.observed_generation);
  field("nodes", status.nodes);
  field("accelerators", status.accelerators);
  field("capacity", status.capacity);
  field("free", status.free);
  field("guaranteed", status.guaranteed);
  field("spot", status.spot);
  field("reserved", status.reserved);
}

void Map(Fields& field, Maintenance& maintenance) { field("nodeSelector", maintenance.node_selector); }

void Map(Fields& field, ReservationSpec& spec) {
  field("maintenance", spec.maintenance);
  field("pool", spec.pool);
  field("accelerator", spec.accelerator);
  field("mig", spec.mig);
  if (field.reading() || spec.count > 0) field.InRange("count", spec.count, 1, INT32_MAX);
  field("namespaces", spec.namespaces);
  field("start", spec.start);
  field("end", spec.end);
  field.Require(!spec.maintenance || (spec.pool.empty() && spec.count == 0 && spec.namespaces.empty()),
                "maintenance is for nobody; remove pool, count and namespaces");
}

void Map(Fields& field, ReservationStatus& status) {
  field("phase", status.phase);
  field("reason", status.reason);
  field("message", status.message);
  field("observedGeneration", status.observed_generation);
  field("used", status.used);
  field.Sparse("shortBy", status.short_by);
  field("shortAt", status.short_at);
  field("honouredSince", status.honoured_since);
  field("accelerator", status.accelerator);
  field("nodes", status.nodes);
  field("jobs", status.jobs);
}

AcceleratorPool DecodePool(const nlohmann::json& object) { return DecodeWithError<AcceleratorPool>(object); }

AcceleratorReservation DecodeReservation(const nlohmann::json& object) {
  return DecodeWithError<AcceleratorReservation>(object);
}

std::string EncodeStatusUpdate(const ObjectMeta& pool, const PoolStatus& status) {
  return WriteStatusUpdate(kShunterApiVersion, kPoolKind, pool, status);
}

std::string EncodeStatusUpdate(const ObjectMeta& reservation, const ReservationStatus& status) {
  return WriteStatusUpdate(kShunterApiVersion, kReservationKind, reservation, status);
}

}  // namespace shunter::api
