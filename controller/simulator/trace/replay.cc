#include "simulator/trace/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/codec/codec.h"
#include "base/text.h"

namespace shunter::simulator {
namespace {

// With nothing more to come, a job that has not started after this long never will.
constexpr Duration kGiveUpAfter = std::chrono::days(1);

// As a real node of the model has it, so that the pools have their real names.
std::string ProductLabelOf(const std::string& accelerator, const devices::Catalogue& catalogue) {
  const devices::Model* model = catalogue.FindModel(accelerator);
  const auto* values = model != nullptr ? placement::FindIn(model->labels, "nvidia") : nullptr;
  return values != nullptr && !values->empty() ? values->front() : accelerator;
}

api::Node NodeFor(const Trace& trace, size_t index, const devices::Catalogue& catalogue) {
  constexpr int kMaxPods = 10'000;
  const TraceNode& described = trace.nodes[index];
  api::Node node{.name = std::to_string(index), .labels = described.labels};
  node.labels.emplace("nvidia.com/gpu.product", ProductLabelOf(described.accelerator, catalogue));
  node.labels.emplace(api::kHostLabel, node.name);
  node.capacity.Add(devices::kNvidiaGpu, described.gpus);
  node.capacity.Add(api::kPods, kMaxPods);
  node.allocatable = node.capacity;
  return node;
}

// The names sort as the trace does, which settles ties in the queue.
api::ObjectMeta MetaFor(const Trace& trace, size_t index) {
  return {.name = fmt::format("j{:08}", index), .ns = trace.jobs[index].team};
}

api::TrainJob JobFor(const Trace& trace, size_t index) {
  const TraceJob& described = trace.jobs[index];
  api::TrainJob job{.meta = MetaFor(trace, index)};
  job.spec.trainer.num_nodes = described.workers;
  if (described.min_workers || described.max_workers)
    job.spec.trainer.elastic = {described.min_workers.value_or(described.workers),
                                described.max_workers.value_or(described.workers)};
  job.spec.placement.move_up = described.move_up;
  job.spec.recovery.max_restarts = INT32_MAX;
  if (described.limit) job.spec.placement.time_limit_seconds = static_cast<int>(described.limit->count());
  for (size_t i = 0; described.gpus_per_worker > 0 && i < described.accelerators.size(); ++i)
    job.spec.placement.accelerators.push_back({.type = described.accelerators[i], .count = described.gpus_per_worker});
  return job;
}

class Player : private engine::Observer {
 public:
  Player(const Trace& trace, const engine::Settings& settings, const ReplayOptions& options)
      : trace_(trace),
        options_(options),
        catalogue_(settings.catalogue),
        cluster_(settings, *this, trace.jobs.front().submitted) {
    cluster_.Apply(PlainRuntime());
    for (size_t index = 0; index < trace.nodes.size(); ++index) cluster_.Apply(NodeFor(trace, index, catalogue_));
    for (const api::Team& team : options.teams) cluster_.Apply(team);
    for (const api::AcceleratorPool& pool : options.pools) cluster_.Apply(pool);
    for (const api::AcceleratorReservation& reservation : options.reservations) cluster_.Apply(reservation);
    for (const TraceFault& fault : trace.faults) {
      node_changes_.emplace(fault.start, NodeChange{fault.node, /*returns=*/false});
      node_changes_.emplace(fault.end, NodeChange{fault.node, /*returns=*/true});
    }
  }

  ReplayResult Play() && {
    Time last_event = cluster_.now();
    while (finished_ < trace_.jobs.size()) {
      std::optional<Time> next = NextEvent();
      last_event = next.value_or(last_event);
      KeepEarliest(next, cluster_.NextWakeUp());
      if (!next || *next > last_event + kGiveUpAfter) break;
      cluster_.Skip(std::max(*next - cluster_.now(), Duration()));
      Step();
      if (options_.on_step) options_.on_step(cluster_, finished_);
    }
    for (const auto& [key, job] : cluster_.store().jobs) result_.unfinished[TraceIndexOf(key)] = job.status.message;
    return std::move(result_);
  }

 private:
  struct NodeChange {
    size_t node = 0;
    bool returns = false;
  };

  std::optional<Time> NextEvent() const {
    const placement::ClusterCache& cache = cluster_.snapshot().cluster.cache;
    std::optional<Time> next = cache.timeline().next_change();
    // A budget that is used up with no hour spent is one of none, and so is the next.
    for (const placement::TeamUse& use :
         cache.teams().exhausted().empty() ? std::vector<placement::TeamUse>() : cache.teams().All()) {
      if (cache.teams().exhausted().contains(use.name) && use.spent.device_hours > 0)
        KeepEarliest(next, cache.teams().next_change());
    }
    if (submitted_ < trace_.jobs.size()) KeepEarliest(next, trace_.jobs[submitted_].submitted);
    if (!ends_.empty()) KeepEarliest(next, ends_.begin()->first);
    if (!node_changes_.empty()) KeepEarliest(next, node_changes_.begin()->first);
    return next;
  }

  // What ends in a second makes room for what comes in it.
  void Step() {
    const Time now = cluster_.now();
    std::vector<std::string> ended;
    for (; !ends_.empty() && ends_.begin()->first <= now; ends_.erase(ends_.begin())) {
      const size_t job = ends_.begin()->second;
      result_.runs[running_.extract(job).mapped()].finished = true;
      saved_.erase(job);
      ended.push_back(MetaFor(trace_, job).Key());
    }
    for (const std::string& job : ended) cluster_.DeleteJob(job);
    finished_ += ended.size();
    for (; !node_changes_.empty() && node_changes_.begin()->first <= now; node_changes_.erase(node_changes_.begin())) {
      const auto [node, returns] = node_changes_.begin()->second;
      if (!returns) cluster_.DeleteNode(std::to_string(node));
      cluster_.RunKubelets();
      if (returns) cluster_.Apply(NodeFor(trace_, node, catalogue_));
    }
    cluster_.RunKubelets();
    for (; submitted_ < trace_.jobs.size() && trace_.jobs[submitted_].submitted <= now; ++submitted_)
      cluster_.Apply(JobFor(trace_, submitted_));
    cluster_.Run();
  }

  void OnDecision(const api::TrainJob& job, const lifecycle::Decision& decision) override {
    const size_t index = TraceIndexOf(job.meta.name);
    const api::InternalStatus& internal = decision.status.internal;
    if (internal.Is<api::Running>() == running_.contains(index)) return;
    if (internal.Is<api::Running>()) return Begin(index, internal.gang().nodes);
    Interrupt(index, api::IsResizeOrMove(decision.status.history.back().cause));
  }

  // How much of the job's duration passes in a second. A gang goes at its slowest node's pace.
  double PaceOf(const TraceRun& run) const {
    double speed = std::numeric_limits<double>::max();
    for (const std::string& node : run.nodes)
      speed = std::min(speed, trace_.nodes[static_cast<size_t>(ParseInteger(node).value())].speed);
    return speed * static_cast<double>(run.nodes.size()) / trace_.jobs[run.job].workers;
  }

  void Begin(size_t job, const api::NodePlan& nodes) {
    running_[job] = result_.runs.size();
    TraceRun& run = result_.runs.emplace_back(job, cluster_.now());
    for (const api::PlannedNode& node : nodes) run.nodes.push_back(node.value());
    if (saved_.contains(job)) run.lost = options_.restart_cost;
    const Duration left = trace_.jobs[job].duration - placement::ValueIn(saved_, job);
    run.end = run.start + run.lost + std::chrono::round<Duration>(left / PaceOf(run));
    ends_.emplace(run.end, job);
  }

  // A job that has opted in to resizes or moves is taken to save when it is told to stop for one.
  void Interrupt(size_t job, bool saves) {
    TraceRun& run = result_.runs[running_.extract(job).mapped()];
    ends_.erase({std::exchange(run.end, cluster_.now()), job});
    run.lost = std::min(run.lost, run.end - run.start);
    if (!saves && options_.checkpoint_interval > Seconds())
      run.lost += (run.end - run.start - run.lost) % options_.checkpoint_interval;
    saved_[job] += std::chrono::floor<Duration>((run.end - run.start - run.lost) * PaceOf(run));
  }

  const Trace& trace_;
  const ReplayOptions& options_;
  const devices::Catalogue& catalogue_;
  Simulator cluster_;
  size_t submitted_ = 0;
  size_t finished_ = 0;
  std::multimap<Time, NodeChange> node_changes_;
  // By job.
  std::set<std::pair<Time, size_t>> ends_;
  std::map<size_t, size_t> running_;  // Into the runs.
  std::map<size_t, Duration> saved_;
  ReplayResult result_;
};

}  // namespace

ReplayResult Replay(const Trace& trace, engine::Settings settings, const ReplayOptions& options) {
  settings.paced = false;
  settings.manage_all_jobs = true;
  return Player(trace, settings, options).Play();
}

api::Runtime PlainRuntime() {
  api::Runtime runtime = api::ThawRuntime({R"({"template": {"spec": {"replicatedJobs": [{"name": "node", "template": {
      "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
      "spec": {"template": {"spec": {"containers": [{"name": "node", "image": "trace"}]}}}}}]}}})"})
                             .value();
  runtime.meta.name = api::RuntimeRef().name;
  return runtime;
}

size_t TraceIndexOf(std::string_view job) {
  return static_cast<size_t>(ParseInteger(job.substr(job.rfind('j') + 1)).value());
}

}  // namespace shunter::simulator
