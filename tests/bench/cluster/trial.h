#pragma once

#include <functional>
#include <memory>
#include <string>

#include "bench/arena.h"
#include "bench/contenders.h"
#include "bench/sample.h"

namespace shunter::bench {

struct Sizes {
  int nodes = 500;
  int workers = 256;  // Of the large gang.
  int jobs = 200;
  int repeats = 9;  // Of the small job, within one run.
  int foreign_pods = 10'000;
  int idle_seconds = 10;
};

// One contender's turn on one fresh control plane.
class Trial {
 public:
  Trial(const ContenderKind& kind, const Sizes& sizes) : kind_(kind), sizes_(sizes), arena_(sizes.nodes) {}

  // Sends the requests, and gives the seconds until every pod of the batch runs.
  double Start(const Batch& batch, std::vector<kube::Request> requests);
  // Fails unless exactly this many of the batch's pods have been created by the time that as many have started.
  void AwaitStarted(const Batch& batch, int pods);

  // Records the seconds that `work` gives, and what it cost until the cluster fell quiet, shared among `repeats`.
  void Measure(const std::function<double()>& work, int repeats = 1);
  void Record(const std::string& measure, double value);
  // What is recorded from now on belongs to this workload.
  void Begin(std::string workload) { workload_ = std::move(workload); }

  // Starts it on first use, and warms the control plane with one small job.
  Contender& contender();
  // Records what the contender's process has used in all its life, if it was started and has one.
  void RecordTotals();

  bool IsShunters() const { return kind_.name == kShunter; }
  Arena& arena() { return arena_; }
  const Sizes& sizes() const { return sizes_; }
  const Samples& samples() const { return samples_; }

 private:
  const ContenderKind& kind_;
  const Sizes sizes_;
  Arena arena_;
  std::unique_ptr<Contender> contender_;
  std::string workload_;
  Samples samples_;
};

// The seconds that `work` takes.
double Timed(const std::function<void()>& work);

}  // namespace shunter::bench
