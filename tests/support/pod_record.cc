#include "support/pod_record.h"

#include <utility>

#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr const char* kMarkerName = "pod-record-marker";
constexpr const char* kMarker = R"(
apiVersion: v1
kind: Pod
metadata: {name: pod-record-marker}
spec: {schedulerName: nobody, containers: [{name: marker, image: marker}]}
)";

// The owner tells a job from an earlier one of the same name.
std::string RankKey(const sim::Pod& pod) {
  return pod.ns + "/" + pod.job + "/" + pod.object["metadata.ownerReferences.0.uid"].text() + "/" +
         pod.object["metadata.labels"].Key("batch.kubernetes.io/job-name").text() + "/" + std::to_string(*pod.rank);
}

}  // namespace

PodRecord::PodRecord(const kube::Connection& connection, Api& api)
    : api_(api), watch_(connection, [this](const auto& old, const auto& now, const auto& final_state) {
        if (!old) OnCreated(*now);
        if (!now) OnGone(*final_state);
      }) {
  watch_.Start();
  Eventually([this] {
    bool synced = false;
    watch_.Run([&] { synced = watch_.pods().synced(); });
    return synced;
  });
}

std::vector<PodEvent> PodRecord::Events() {
  CatchUp();
  std::vector<PodEvent> events;
  watch_.Run([&] { events = events_; });
  return events;
}

std::vector<std::string> PodRecord::TakeSharedRanks() {
  CatchUp();
  std::vector<std::string> lines;
  watch_.Run([&] { lines = std::exchange(shared_ranks_, {}); });
  return lines;
}

// A watch keeps its order, so once it has shown a new pod it has shown all that came before.
void PodRecord::CatchUp() {
  Require(api_.Apply(ParseYaml(kMarker).front(), "default"));
  ++markers_made_;
  Eventually([this] {
    bool seen = false;
    watch_.Run([&] { seen = markers_seen_ >= markers_made_; });
    return seen;
  });
  api_.Delete("Pod", "default", kMarkerName);
}

void PodRecord::OnCreated(const sim::Pod& pod) {
  if (pod.name == kMarkerName) {
    ++markers_seen_;
    return;
  }
  events_.push_back({.created = true, .pod = pod});
  if (pod.job.empty() || !pod.rank || !pod.live()) return;
  std::vector<std::string>& holders = uids_by_rank_[RankKey(pod)];
  for (const std::string& uid : holders) {
    const auto other = watch_.pods().Find(uid);
    if (other && other->live()) shared_ranks_.push_back(pod.name + " was created while " + other->name + " was live");
  }
  holders.push_back(pod.uid);
}

void PodRecord::OnGone(const sim::Pod& pod) {
  if (pod.name != kMarkerName) events_.push_back({.created = false, .pod = pod});
}

}  // namespace shunter::test
