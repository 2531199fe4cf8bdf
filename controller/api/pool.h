#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "api/scheduling.h"
#include "api/tier.h"

// AcceleratorPool and AcceleratorReservation.
namespace shunter::api {

inline constexpr std::string_view kShunterApiVersion = "shunter.dev/v1alpha1";
inline constexpr std::string_view kPoolKind = "AcceleratorPool";
inline constexpr std::string_view kReservationKind = "AcceleratorReservation";

// A ceiling for these namespaces together.
struct PoolLimit {
  std::vector<std::string> namespaces;
  int max_devices = 0;

  bool operator==(const PoolLimit&) const = default;
};

struct Autoscaling {
  std::string accelerator;
  std::string topology;
  int devices_per_node = 0;
  int max_nodes = 0;
  std::optional<int> timeout_seconds;

  bool operator==(const Autoscaling&) const = default;
};

struct PoolSpec {
  StringMap node_selector;
  std::vector<Toleration> tolerations;
  std::vector<Tier> tiers;  // Empty for both.
  std::vector<PoolLimit> limits;
  StringMap pod_annotations;
  std::string cost_per_device_hour;
  int min_run_seconds = 0;
  std::optional<Autoscaling> autoscaling;

  bool operator==(const PoolSpec&) const = default;
};

struct PoolStatus {
  std::string phase;
  std::string reason;
  std::string message;
  int64_t observed_generation = 0;
  int nodes = 0;
  std::string accelerators;
  int64_t capacity = 0;
  int64_t free = 0;
  int64_t guaranteed = 0;
  int64_t spot = 0;
  int64_t reserved = 0;

  bool operator==(const PoolStatus&) const = default;
};

struct AcceleratorPool {
  ObjectMeta meta;
  PoolSpec spec;
  PoolStatus status;
  std::optional<FieldError> error;  // The first field of the spec that could not be read.
};

// Nodes that are reserved for nobody.
struct Maintenance {
  StringMap node_selector;

  bool operator==(const Maintenance&) const = default;
};

struct ReservationSpec {
  std::string pool;
  std::string accelerator;
  std::string mig;
  int count = 0;
  std::vector<std::string> namespaces;
  std::optional<Time> start;
  std::optional<Time> end;
  std::optional<Maintenance> maintenance;  // In place of all but the times.

  bool operator==(const ReservationSpec&) const = default;
};

enum class ReservationPhase : uint8_t { kUnhonoured, kScheduled, kActive, kExpired };
inline constexpr auto kReservationPhaseNames =
    std::to_array<std::string_view>({"Unhonoured", "Scheduled", "Active", "Expired"});

inline std::string_view NameOf(ReservationPhase phase) { return kReservationPhaseNames.at(static_cast<size_t>(phase)); }

struct ReservationStatus {
  ReservationPhase phase = ReservationPhase::kUnhonoured;
  std::string reason;
  std::string message;
  int64_t observed_generation = 0;
  int64_t used = 0;
  int64_t short_by = 0;
  std::optional<Time> short_at;
  std::optional<Time> honoured_since;  // Stored data: it ranks the reservations when their pool shrinks.
  std::string accelerator;             // Stored data: what is reserved stays so when the pool gains another model.

  // Under maintenance.
  std::optional<int> nodes;
  std::vector<std::string> jobs;  // The Guaranteed ones that are in its way.

  bool operator==(const ReservationStatus&) const = default;
};

struct AcceleratorReservation {
  ObjectMeta meta;
  ReservationSpec spec;
  ReservationStatus status;
  std::optional<FieldError> error;  // The first field of the spec that could not be read.
};

}  // namespace shunter::api
