// `shunter logs`. The workers' lines go to standard output, and all else to standard error.
#include <fmt/format.h>
#include <iostream>
#include <mutex>
#include <thread>

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "cli/jobs/pod_log.h"
#include "kube/watch/cache.h"
#include "lifecycle/failure/diagnosis.h"
#include "manager/api_resources.h"

namespace shunter::cli {
namespace {

// Of a larger gang only rank 0 is shown, since the others mostly repeat it.
constexpr int kMostRanksShown = 8;

// Thread-safe.
void PrintLines(std::ostream& out, std::string_view mark, const std::vector<std::string>& lines) {
  static std::mutex mutex;
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{}{}\n", mark, line);
  const std::scoped_lock lock(mutex);
  out << text << std::flush;
}

void Remark(std::string_view text) { PrintLines(std::cerr, "shunter: ", {OneLine(text)}); }

std::string MarkOf(api::PodId pod, std::string_view role) {
  return fmt::format("[{}] ", lifecycle::NameOfRank(pod, role));
}

void PrintSaved(std::ostream& out, const api::Failure& failure) {
  const auto lines = Split(Trim(failure.log_tail), '\n');
  PrintLines(out, MarkOf({failure.rank}, failure.job), {lines.begin(), lines.end()});
}

Result<std::string> PrintPrevious(const api::TrainJob& job, const std::vector<int>& ranks) {
  const auto history = job.status.history | std::views::reverse;
  const auto record =
      std::ranges::find_if(history, [](const api::AttemptRecord& one) { return !one.failures.empty(); });
  if (record == history.end())
    return Error(fmt::format("no worker of {} has failed lately, so nothing was saved", job.meta.name));
  Remark(fmt::format("attempt {}: {}. Only the end of the first failures' logs is saved", record->attempt,
                     record->message));
  for (const api::Failure& failure : record->failures) {
    if (ranks.empty() || std::ranges::count(ranks, failure.rank) > 0) PrintSaved(std::cout, failure);
  }
  return "";
}

class JobLog {
 public:
  JobLog(Cluster& cluster, const Flags& flags, api::TrainJob job)
      : cluster_(cluster), flags_(flags), job_(std::move(job)) {
    for (const api::AttemptRecord& record : job_.status.history) told_.emplace(record.attempt, record.end_time);
    NoteSize();
  }

  // What there is now, pod by pod.
  Result<std::string> Print() {
    auto sources = ListSources();
    if (!sources) return Error(sources.error());
    if (sources->empty()) return Error(DescribeAbsence());
    std::optional<std::string> error;
    for (const LogSource& source : *sources) {
      if (const auto read = Read(source, std::atomic(true), {}); !read) error = read.error();
    }
    if (error) return Error(*error);
    return "";
  }

  Result<std::string> Follow() {
    const auto on_failure = [this](const kube::Response& response) {
      if (response.IsForbidden()) Fail(response.message);
    };
    kube::Cache<api::TrainJob> jobs(cluster_.client, loop_,
                                    {.source = {.resource = manager::resource::TrainJobs(),
                                                .ns = cluster_.ns,
                                                .selector = {.fields = "metadata.name=" + job_.meta.name}},
                                     .decode = api::DecodeTrainJob,
                                     .on_change =
                                         [this](const auto& /*before*/, const auto& after, const auto& /*last*/) {
                                           if (after && after->meta.uid == job_.meta.uid) See(*after);
                                         },
                                     .on_failure = on_failure});
    kube::Cache<LogSource> pods(
        cluster_.client, loop_,
        {.source = {.resource = manager::resource::Pods(), .ns = cluster_.ns, .selector = PodsOfJob()},
         .key_by = kube::KeyBy::kUid,
         .decode = DecodeLogSource,
         .on_change =
             [this](const auto& /*before*/, const auto& after, const auto& last) {
               if (after || last) Attach(after ? *after : *last);
             },
         .on_failure = on_failure});
    loop_.SetIdleHandler([&] {
      if (!jobs.synced() || !pods.synced()) return;
      const auto stored = jobs.List();
      if (!job_.status.IsFinished() && (stored.empty() || stored[0]->meta.uid != job_.meta.uid))
        return Fail(job_.meta.name + " was deleted");
      if (!job_.status.IsFinished()) return;
      // The watch of pods may be behind that of the job.
      if (!std::exchange(caught_up_, true)) {
        for (const LogSource& source : ListSources().value_or(std::vector<LogSource>())) Attach(source);
      }
      if (reading_ == 0) loop_.Stop();
    });
    jobs.Start();
    pods.Start();
    loop_.Run();
    if (error_) return Error(*error_);
    if (readers_.empty()) Remark(DescribeAbsence());
    return "";
  }

 private:
  struct Reader {
    std::atomic<bool> ended;
    std::jthread thread;
  };

  kube::Selector PodsOfJob() const { return {fmt::format("{}={}", api::kJobLabel, job_.meta.name)}; }

  void NoteSize() {
    if (job_.status.placement) workers_ = job_.status.placement->num_nodes;
  }

  bool Shows(api::PodId pod) const {
    if (!flags_.ranks.empty()) return !pod.step && std::ranges::count(flags_.ranks, pod.rank) > 0;
    // A launcher's rank follows the workers'.
    return flags_.all_ranks || pod.step || pod.rank == 0 || pod.rank >= workers_ || workers_ <= kMostRanksShown;
  }

  bool Selects(const LogSource& source) {
    if (source.worker.job_uid != job_.meta.uid || !source.worker.started) return false;
    if (Shows(source.worker.id())) return true;
    if (flags_.ranks.empty() && !std::exchange(told_of_ranks_, true))
      Remark(fmt::format("showing rank 0 of {}; for others, use --rank or --all-ranks", workers_));
    return false;
  }

  Result<std::vector<LogSource>> ListSources() {
    std::vector<LogSource> sources;
    const kube::Response response = cluster_.client
                                        .List(manager::resource::Pods(), cluster_.ns, PodsOfJob(),
                                              [&](const nlohmann::json& pod) {
                                                if (auto source = DecodeLogSource(pod); source && Selects(*source))
                                                  sources.push_back(std::move(*source));
                                              })
                                        .response;
    if (!response.ok()) return Error("cannot list the pods: " + response.message);
    std::ranges::sort(sources, {}, [](const LogSource& source) {
      return std::tuple(!source.worker.step, source.worker.generation, source.worker.rank);
    });
    return sources;
  }

  std::string DescribeAbsence() const {
    const api::TrainJobStatus& status = job_.status;
    if (!flags_.ranks.empty() && workers_ > 0 && std::ranges::min(flags_.ranks) >= workers_)
      return fmt::format("--rank: the workers of {} have the ranks 0 to {}", job_.meta.name, workers_ - 1);
    return fmt::format(
        "{} has no pod with a log; it is {} ({}), {}", job_.meta.name,
        NameOf(status.phase.value_or(api::Phase::kQueued)), status.reason,
        status.IsFinished() ? "and --previous shows what was saved of a failure" : "and -f waits for it");
  }

  // Thread-safe.
  Result<void> Read(const LogSource& source, const std::atomic<bool>& ended, const std::stop_token& stop) {
    const api::Worker& worker = source.worker;
    const auto print = [mark = MarkOf(worker.id(), worker.role)](const std::vector<std::string>& lines) {
      PrintLines(std::cout, mark, lines);
    };
    const auto read = ReadLog(cluster_.client, source, ended, print, stop);
    if (read) return {};
    return Error(fmt::format("lines of {} may be missing, since {}; --previous shows what was saved of a failure",
                             lifecycle::NameOfRank(worker.id(), worker.role), read.error()));
  }

  void Attach(const LogSource& source) {
    if (const auto known = readers_.find(source.worker.uid); known != readers_.end()) {
      known->second.ended = source.HasEnded();
      return;
    }
    if (!Selects(source)) return;
    Reader& reader = readers_[source.worker.uid];
    reader.ended = source.HasEnded();
    ++reading_;
    reader.thread = std::jthread([this, source, &reader](const std::stop_token& stop) {
      if (const auto read = Read(source, reader.ended, stop); !read) Remark(read.error());
      loop_.Post([this, &reader] {
        reader.thread.join();
        --reading_;
      });
    });
  }

  void See(api::TrainJob job) {
    job_ = std::move(job);
    NoteSize();
    const api::TrainJobStatus& status = job_.status;
    for (const api::AttemptRecord& record : status.history) {
      if (!told_.emplace(record.attempt, record.end_time).second || record.cause == api::Cause::kCompleted) continue;
      Remark(fmt::format("attempt {} has ended ({}): {}", record.attempt, NameOf(record.cause), record.message));
      if (!record.failures.empty() && !Shows({record.failures[0].rank})) PrintSaved(std::cerr, record.failures[0]);
    }
    const bool waits = status.phase && status.phase != api::Phase::kRunning && !status.IsFinished() &&
                       !status.internal.Is<api::Stopping>();
    if (std::exchange(reason_, status.reason) != status.reason && waits)
      Remark(fmt::format("{} ({}): {}", NameOf(*status.phase), status.reason, status.message));
  }

  void Fail(std::string error) {
    error_ = std::move(error);
    loop_.Stop();
  }

  Cluster& cluster_;
  const Flags& flags_;
  api::TrainJob job_;
  int workers_ = 0;  // In its last placement.
  std::string reason_;
  std::set<std::pair<int, Time>> told_;  // The attempts that have ended.
  bool told_of_ranks_ = false;
  bool caught_up_ = false;
  std::optional<std::string> error_;
  kube::EventLoop loop_;
  int reading_ = 0;
  std::map<std::string, Reader> readers_;  // By UID. Last, so that the threads end first.
};

}  // namespace

Result<std::string> LogsCommand(const Flags& flags) {
  const auto cluster = Cluster::Open(flags);
  if (!cluster) return Error(cluster.error());
  const auto object = (*cluster)->ReadJob(JobNameIn(flags.job));
  if (!object) return Error(object.error());
  if (flags.previous) return PrintPrevious(api::DecodeTrainJob(*object), flags.ranks);
  JobLog log(**cluster, flags, api::DecodeTrainJob(*object));
  return flags.follow ? log.Follow() : log.Print();
}

}  // namespace shunter::cli
