#include "simulator/trace/trace.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "api/policy.h"
#include "base/text.h"
#include "simulator/trace/csv.h"

namespace shunter::simulator {
namespace {

// The engine's monotonic clock counts nanoseconds, and ends in the year 2262.
constexpr int64_t kLastSecond = 5'000'000'000;
constexpr int64_t kLongestRun = 1'000'000'000;
constexpr int kMaxNodes = 100'000;
constexpr int kMaxGpus = 1024;
constexpr int kMaxSpeed = 100;

Time TimeIn(CsvRow& row, std::string_view column) { return Time(Seconds(row.Rounded(column, 0, kLastSecond))); }

// "NLP Group" is "nlp-group", which a pool or a reservation can name.
std::string NamespaceFor(std::string_view team) {
  static const RE2 kGap(R"([\s\p{Zs}/_]+)");
  std::string name = Lower(OneLine(team));
  RE2::GlobalReplace(&name, kGap, "-");
  return name.empty() ? std::string(kDefaultTeam) : name;
}

void ReadSizes(CsvRow& row, TraceJob& job) {
  if (!row.Text("min_workers").empty())
    job.min_workers = static_cast<int>(row.Count("min_workers", 1, api::kMaxWorkers));
  if (!row.Text("max_workers").empty())
    job.max_workers = static_cast<int>(row.Count("max_workers", 1, api::kMaxWorkers));
  if (job.min_workers > job.workers) row.Fail("min_workers", "must be at most the job's workers");
  if (job.max_workers.value_or(job.workers) < job.workers)
    row.Fail("max_workers", "must be at least the job's workers");
  if (job.max_workers.value_or(job.workers) - job.min_workers.value_or(job.workers) >= api::kMaxElasticSizes)
    row.Fail(job.max_workers ? "max_workers" : "min_workers",
             fmt::format("gives the job more than {} sizes", api::kMaxElasticSizes));
}

bool FlagIn(CsvRow& row, std::string_view column) {
  const std::string text = Lower(row.Text(column));
  if (text == "true" || text == "yes" || text == "1") return true;
  if (!text.empty() && text != "false" && text != "no" && text != "0") row.Fail(column, "must be true or false");
  return false;
}

std::vector<std::string> AcceleratorsIn(CsvRow& row) {
  std::vector<std::string> names;
  for (const std::string_view name : Split(row.Text("accelerators"), '|')) names.push_back(Lower(Trim(name)));
  if (names.size() > api::kMaxChoices || std::ranges::count(names, "") > 0)
    row.Fail("accelerators", fmt::format("must be any, or up to {} models such as h100|a100", api::kMaxChoices));
  if (names.empty()) names.emplace_back("any");
  return names;
}

}  // namespace

Result<std::vector<TraceJob>> ReadJobs(std::string_view csv) {
  std::vector<TraceJob> jobs;
  const CsvColumns columns{{"job", "submit_s", "workers", "gpus_per_worker", "duration_s"},
                           {"team", "accelerators", "limit_s", "min_workers", "max_workers", "move_up"}};
  const Result<void> read = ReadCsv(csv, columns, [&](CsvRow& row) {
    if (row.Text("job").empty()) row.Fail("job", "is no name; give the job one");
    TraceJob job{.name = std::string(row.Text("job")),
                 .submitted = TimeIn(row, "submit_s"),
                 .team = NamespaceFor(row.Text("team")),
                 .workers = static_cast<int>(row.Count("workers", 1, api::kMaxWorkers)),
                 .gpus_per_worker = static_cast<int>(row.Count("gpus_per_worker", 0, kMaxGpus)),
                 .accelerators = AcceleratorsIn(row),
                 .duration = Seconds(row.Rounded("duration_s", 0, kLongestRun))};
    const int64_t limit = row.Text("limit_s").empty() ? 0 : row.Rounded("limit_s", 0, INT32_MAX);
    if (limit > 0) job.limit = Seconds(limit);
    ReadSizes(row, job);
    job.move_up = FlagIn(row, "move_up");
    if (!row.error()) jobs.push_back(std::move(job));
  });
  if (!read) return Error(read.error());
  if (jobs.empty()) return Error("line 1: there is no job below the header");
  std::ranges::stable_sort(jobs, {}, &TraceJob::submitted);
  return jobs;
}

Result<std::vector<TraceNode>> ReadNodes(std::string_view csv) {
  std::vector<TraceNode> nodes;
  const Result<void> read =
      ReadCsv(csv, {{"accelerator", "nodes", "gpus_per_node"}, {"labels", "speed"}}, [&](CsvRow& row) {
        if (row.Text("accelerator").empty()) row.Fail("accelerator", "is no model; write one such as h100");
        const int64_t count = row.Count("nodes", 0, kMaxNodes - std::ssize(nodes));
        TraceNode node{Lower(row.Text("accelerator")), static_cast<int>(row.Count("gpus_per_node", 1, kMaxGpus))};
        if (!row.Text("speed").empty()) node.speed = row.Number("speed", INT32_MIN, kMaxSpeed);
        if (!row.error() && node.speed < 1.0 / kMaxSpeed)
          row.Fail("speed", fmt::format("must be at least {}", 1.0 / kMaxSpeed));
        const std::string labels = OneLine(row.Text("labels"));
        for (const std::string_view label : Split(labels, ' ')) {
          const std::vector<std::string_view> parts = Split(label, '=');
          if (parts.size() != 2) return row.Fail("labels", "must be a list such as: rack=r7 site=lab");
          node.labels.emplace(parts[0], parts[1]);
        }
        if (!row.error()) nodes.insert(nodes.end(), static_cast<size_t>(count), node);
      });
  if (!read) return Error(read.error());
  if (nodes.empty()) return Error("line 1: there is no node below the header");
  return nodes;
}

Result<std::vector<TraceFault>> ReadFaults(std::string_view csv) {
  std::vector<TraceFault> rows;
  const Result<void> read = ReadCsv(csv, {{"node", "start_s", "end_s"}, {}}, [&](CsvRow& row) {
    const TraceFault fault{static_cast<size_t>(row.Count("node", 0, INT32_MAX)), TimeIn(row, "start_s"),
                           TimeIn(row, "end_s")};
    if (fault.end < fault.start) row.Fail("end_s", "is before start_s");
    if (!row.error()) rows.push_back(fault);
  });
  if (!read) return Error(read.error());
  std::ranges::sort(rows, {}, [](const TraceFault& fault) { return std::pair(fault.node, fault.start); });
  std::vector<TraceFault> faults;
  for (const TraceFault& fault : rows) {
    if (faults.empty() || faults.back().node != fault.node || faults.back().end < fault.start) faults.push_back(fault);
    faults.back().end = std::max(faults.back().end, fault.end);
  }
  return faults;
}

std::string WriteJobs(const std::vector<TraceJob>& jobs) {
  const bool resizes =
      std::ranges::any_of(jobs, [](const TraceJob& job) { return job.min_workers || job.max_workers || job.move_up; });
  std::string csv = "job,submit_s,team,workers,gpus_per_worker,accelerators,duration_s,limit_s";
  csv += resizes ? ",min_workers,max_workers,move_up\n" : "\n";
  const auto cell = [](const std::optional<int>& workers) { return workers ? std::to_string(*workers) : ""; };
  for (const TraceJob& job : jobs) {
    csv += fmt::format("{},{},{},{},{},{},{},{}", CsvCell(job.name),
                       std::chrono::floor<Seconds>(job.submitted).time_since_epoch().count(), CsvCell(job.team),
                       job.workers, job.gpus_per_worker, CsvCell(Join(job.accelerators, "|")), job.duration.count(),
                       job.limit ? std::to_string(job.limit->count()) : "");
    csv += resizes ? fmt::format(",{},{},{}\n", cell(job.min_workers), cell(job.max_workers), job.move_up) : "\n";
  }
  return csv;
}

}  // namespace shunter::simulator
