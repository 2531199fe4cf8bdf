#include "manager/report/report.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "api/codec/mappings.h"
#include "base/text.h"
#include "kube/json.h"

namespace shunter::manager {
namespace {

// These keep the object well within what etcd stores.
constexpr int kMaxListedJobs = 20'000;
constexpr size_t kMaxListedRefusals = 5'000;

std::string PublicIdOf(const api::ObjectMeta& job) { return std::string(Tail(job.uid, 12)); }

PublicVerdict PublicPartOf(const placement::Verdict& verdict) {
  PublicVerdict part{std::string(NameOf(verdict.MainReason()))};
  for (const placement::Rejection& rejection : verdict.rejections)
    part.refusals.push_back({rejection.choice, rejection.flavor, std::string(NameOf(rejection.reason()))});
  return part;
}

}  // namespace

SchedulerReport SchedulerReport::Of(const engine::Snapshot& snapshot, std::string config) {
  SchedulerReport report{.config = std::move(config), .pools = ListPools(snapshot, snapshot.queue.Pending())};
  std::map<PublicVerdict, size_t> indexes;
  size_t refusals = 0;
  std::vector<std::string> turns;
  for (const std::string_view key : snapshot.queue.KeysInOrder()) {
    const auto verdict = snapshot.queue.VerdictOf(key);
    const engine::JobInfo* job = snapshot.cluster.FindJob(key);
    if (!verdict || job == nullptr || ++report.queue_length > kMaxListedJobs) continue;
    PublicVerdict part = PublicPartOf(*verdict);
    if (refusals > kMaxListedRefusals && !indexes.contains(part)) part.refusals.clear();
    const auto [known, added] = indexes.emplace(part, indexes.size());
    if (added) {
      refusals += part.refusals.size();
      report.verdicts.push_back(std::move(part));
    }
    const std::string id = PublicIdOf(job->job->meta);
    turns.push_back(fmt::format("{}:{}", id, known->second));
    // The status has the estimate that moves only when a person would care.
    if (const auto& start = job->Intended().estimated_start) report.starts[id] = {*start, verdict->start_is_planned};
  }
  report.queue = Join(turns, ",");
  return report;
}

std::optional<PublicTurn> SchedulerReport::TurnOf(const api::ObjectMeta& job) const {
  const std::string id = PublicIdOf(job);
  const size_t at = queue.find(id + ":");
  if (id.empty() || at == std::string::npos) return std::nullopt;
  const std::string_view before = std::string_view(queue).substr(0, at);
  const std::string_view after = std::string_view(queue).substr(at + id.size() + 1);
  const auto index = static_cast<size_t>(ParseInteger(after.substr(0, after.find(','))).value_or(-1));
  if (index >= verdicts.size()) return std::nullopt;
  const PublicStart* start = placement::FindIn(starts, id);
  return PublicTurn{static_cast<int>(std::ranges::count(before, ',')) + 1, verdicts[index],
                    start != nullptr ? std::optional(*start) : std::nullopt};
}

void Map(api::Fields& field, PublicVerdict::Refusal& refusal) {
  field.Sparse("choice", refusal.choice);
  field("pool", refusal.flavor.pool);
  field("accelerator", refusal.flavor.accelerator);
  field("reason", refusal.reason);
}

void Map(api::Fields& field, PublicVerdict& verdict) {
  field("reason", verdict.reason);
  field("refusals", verdict.refusals);
}

void Map(api::Fields& field, PublicStart& start) {
  field("time", start.time);
  field.Sparse("planned", start.planned);
}

void Map(api::Fields& field, SchedulerReport& report) {
  field("asOf", report.as_of);
  field("config", report.config);
  field("pools", report.pools);
  field("queueLength", report.queue_length);
  field("queue", report.queue);
  field("verdicts", report.verdicts);
  field("starts", report.starts);
}

std::string Encode(const SchedulerReport& report) {
  return api::WriteStatusUpdate(api::kShunterApiVersion, "SchedulerReport", {.name = kReportName}, report);
}

std::optional<SchedulerReport> DecodeReport(std::string_view text) {
  auto report = api::At<SchedulerReport>(kube::ParseObject(text).value_or(nlohmann::json()), "status");
  return report.as_of ? std::optional(std::move(report)) : std::nullopt;
}

}  // namespace shunter::manager
