#include "baselines.h"

#include <algorithm>
#include <list>
#include <map>
#include <numeric>
#include <stdexcept>

namespace shunter::bench {
namespace {

using simulator::TraceJob;
using Gpus = std::vector<int>;      // By node.
using Seats = std::vector<size_t>;  // A node for each worker.

// Empty if the job does not fit what is `open` to it.
Seats BestFit(const TraceJob& job, const Gpus& free, const Gpus& open) {
  std::vector<size_t> nodes;
  for (size_t node = 0; node < free.size(); ++node) {
    if (open[node] >= job.gpus_per_worker) nodes.push_back(node);
  }
  std::ranges::stable_sort(nodes, {}, [&](size_t node) { return free[node]; });
  Seats seats;
  for (const size_t node : nodes) {
    const int room = job.gpus_per_worker == 0 ? job.workers : open[node] / job.gpus_per_worker;
    seats.insert(seats.end(), std::min<size_t>(room, job.workers - seats.size()), node);
  }
  return std::ssize(seats) == job.workers ? seats : Seats();
}

class Textbook {
 public:
  Textbook(const simulator::Trace& trace, Baseline baseline) : jobs_(trace.jobs), baseline_(baseline) {
    for (const simulator::TraceNode& node : trace.nodes) free_.push_back(node.gpus);
  }

  std::vector<simulator::TraceRun> Run() && {
    for (size_t next = 0; next < jobs_.size() || !running_.empty();) {
      now_ = next < jobs_.size() ? jobs_[next].submitted : Time::max();
      if (!running_.empty()) now_ = std::min(now_, running_.begin()->first);
      for (; !running_.empty() && running_.begin()->first <= now_; running_.erase(running_.begin()))
        GiveBack(running_.begin()->second, free_);
      for (; next < jobs_.size() && jobs_[next].submitted <= now_; ++next) waiting_.push_back(next);
      while (!waiting_.empty() && Start(waiting_.front(), free_)) waiting_.pop_front();
      if (baseline_ == Baseline::kEasy && waiting_.size() > 1) Backfill();
    }
    if (!waiting_.empty()) throw std::invalid_argument(jobs_[waiting_.front()].name + " does not fit the cluster");
    return std::move(runs_);
  }

 private:
  struct Running {
    size_t job = 0;
    Seats seats;
  };

  void GiveBack(const Running& running, Gpus& free) const {
    for (const size_t node : running.seats) free[node] += jobs_[running.job].gpus_per_worker;
  }

  bool Start(size_t index, const Gpus& open, Gpus* also_from = nullptr) {
    const TraceJob& job = jobs_[index];
    const Seats seats = BestFit(job, free_, open);
    if (seats.empty()) return false;
    for (const size_t node : seats) {
      free_[node] -= job.gpus_per_worker;
      if (also_from != nullptr) (*also_from)[node] -= job.gpus_per_worker;
    }
    running_.emplace(now_ + job.duration, Running{index, seats});
    runs_.push_back({.job = index, .start = now_, .end = now_ + job.duration, .finished = true});
    return true;
  }

  // When the first job fits, and what it leaves of each node then.
  std::pair<Time, Gpus> Shadow() const {
    const TraceJob& first = jobs_[waiting_.front()];
    Gpus spare = free_;
    for (auto end = running_.begin(); end != running_.end();) {
      const Time time = end->first;
      for (; end != running_.end() && end->first == time; ++end) GiveBack(end->second, spare);
      const Seats seats = BestFit(first, spare, spare);
      for (const size_t node : seats) spare[node] -= first.gpus_per_worker;
      if (!seats.empty()) return {time, spare};
    }
    return {Time::max(), spare};
  }

  void Backfill() {
    int64_t idle = std::reduce(free_.begin(), free_.end());
    auto [shadow, spare] = idle > 0 ? Shadow() : std::pair<Time, Gpus>();
    std::set<std::tuple<int, int, bool>> refused;
    for (auto next = std::next(waiting_.begin()); next != waiting_.end() && idle > 0;) {
      const TraceJob& job = jobs_[*next];
      const bool in_time = now_ + job.duration <= shadow;
      const std::tuple kind(job.workers, job.gpus_per_worker, in_time);
      bool started = false;
      if (job.gpus() <= idle && !refused.contains(kind)) {
        Gpus open = free_;
        for (size_t node = 0; !in_time && node < open.size(); ++node) open[node] = std::min(open[node], spare[node]);
        started = Start(*next, open, in_time ? nullptr : &spare);
      }
      if (!started) refused.insert(kind);
      idle -= started ? job.gpus() : 0;
      next = started ? waiting_.erase(next) : std::next(next);
    }
  }

  const std::vector<TraceJob>& jobs_;
  const Baseline baseline_;
  Time now_;
  Gpus free_;
  std::list<size_t> waiting_;
  std::multimap<Time, Running> running_;
  std::vector<simulator::TraceRun> runs_;
};

}  // namespace

std::vector<simulator::TraceRun> Schedule(const simulator::Trace& trace, Baseline baseline) {
  return Textbook(trace, baseline).Run();
}

}  // namespace shunter::bench
