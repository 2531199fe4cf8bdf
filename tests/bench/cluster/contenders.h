#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bench/arena.h"
#include "bench/batch.h"
#include "support/operator.h"

namespace shunter::bench {

inline constexpr std::string_view kShunter = "shunter";
inline constexpr std::string_view kFloor = "floor";
inline constexpr std::string_view kIndexedJob = "indexed-job";

// One way to turn a batch into running pods.
class Contender {
 public:
  virtual ~Contender() = default;

  // The requests whose sending starts the batch. Making them is not timed.
  virtual std::vector<kube::Request> Prepare(const Batch& batch) = 0;
  // Does whatever the contender needs from outside to replace the one gang of the batch that was prepared last, of
  // which a worker is about to fail.
  virtual void Recover(const Batch& /*batch*/) {}

  // The controller, if there is one.
  virtual std::optional<pid_t> process() = 0;
};

struct ContenderKind {
  std::string_view name;
  std::string_view title;
  std::unique_ptr<Contender> (*make)(Arena& arena);
};

std::span<const ContenderKind> ContenderKinds();

// The requests that create the batch's TrainJobs.
std::vector<kube::Request> SubmissionOf(const Batch& batch);

// The operator as the chart runs it by default: under its account, with its configuration.
test::OperatorOptions ChartDefaults();

}  // namespace shunter::bench
