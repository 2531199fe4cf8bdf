// The SchedulerReport: what every user may know of the cluster. It names no job and no namespace.
#pragma once

#include <map>
#include "manager/report/pool_lines.h"

namespace shunter::manager {

// There is only the one.
inline constexpr const char* kReportName = "shunter";

// Why a job waits. The words of a refusal may name other jobs, so only its reason is here.
struct PublicVerdict {
  struct Refusal {
    int choice = 0;  // Among the workload's.
    placement::Flavor flavor;
    std::string reason;

    auto operator<=>(const Refusal&) const = default;
  };

  std::string reason;
  std::vector<Refusal> refusals;

  auto operator<=>(const PublicVerdict&) const = default;
};

struct PublicStart {
  Time time;
  bool planned = false;
};

struct PublicTurn {
  int position = 0;  // From 1.
  PublicVerdict verdict;
  std::optional<PublicStart> start;
};

// A job goes by the end of its UID, which only those know who may read it.
struct SchedulerReport {
  std::optional<Time> as_of;  // When the rest last changed.
  std::string config;
  std::vector<PoolLine> pools;
  int queue_length = 0;
  std::string queue;  // "JOB:VERDICT,..." in order, where VERDICT is an index into `verdicts`.
  std::vector<PublicVerdict> verdicts;
  std::map<std::string, PublicStart, std::less<>> starts;

  static SchedulerReport Of(const engine::Snapshot& snapshot, std::string config);
  // Nothing for a job that is not listed.
  std::optional<PublicTurn> TurnOf(const api::ObjectMeta& job) const;
};

std::string Encode(const SchedulerReport& report);
// Nothing unless the text is such an object.
std::optional<SchedulerReport> DecodeReport(std::string_view text);

}  // namespace shunter::manager
