#include "bench/pod_tally.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "kube/json.h"
#include "sim/pod_watch.h"
#include "support/wait.h"

namespace shunter::bench {

PodTally::PodTally(const kube::Connection& connection, const std::string& ns)
    : client_(connection, {.log_outages = false}),
      pods_(client_, loop_,
            {.source = {.resource = sim::PodResource(),
                        .ns = ns,
                        .unread = {"conditions", "containers", "containerStatuses", "tolerations", "volumes"}},
             .key_by = kube::KeyBy::kUid,
             .decode =
                 [](const nlohmann::json& pod) {
                   const std::string_view job =
                       kube::TextMember(kube::Member(kube::Member(pod, "metadata"), "labels"), sim::kJobLabel);
                   return Pod{std::string(job.substr(0, job.rfind('-'))),
                              std::string(kube::TextMember(kube::Member(pod, "status"), "phase"))};
                 },
             .on_change = [this](const PodPtr& before, const PodPtr& after,
                                 const PodPtr& /*last*/) { Count(before, after); }}),
      thread_([this] {
        pods_.Start();
        loop_.Run();
      }) {}

PodTally::~PodTally() { loop_.Stop(); }

void PodTally::Count(const PodPtr& before, const PodPtr& after) {
  const auto entered = [&](std::string_view phase) {
    return after && after->phase == phase && (!before || before->phase != phase);
  };
  const std::scoped_lock lock(mutex_);
  Counts& counts = batches_[(after ? after : before)->batch];
  if (!before) ++counts.created;
  if (entered("Running")) ++counts.started;
  if (entered("Failed")) ++counts.failed;
  if (!after) ++counts.gone;
  changed_.notify_all();
}

PodTally::Counts PodTally::Await(const std::string& batch, int Counts::* count, int target) {
  std::unique_lock lock(mutex_);
  const Counts& counts = batches_[batch];
  while (counts.*count < target) {
    if (changed_.wait_for(lock, 3 * test::kPatience) == std::cv_status::timeout) {
      test::Fail(fmt::format("the pods of {} are stuck: {} created, {} started, {} gone", batch, counts.created,
                             counts.started, counts.gone));
    }
  }
  return counts;
}

}  // namespace shunter::bench
