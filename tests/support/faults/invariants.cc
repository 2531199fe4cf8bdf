#include "faults/invariants.h"

#include "base/text.h"
#include "sim/pod.h"

namespace shunter::faults {
namespace {

int64_t GpusIn(const sim::Value& resources) { return ParseInteger(resources.Key("nvidia.com/gpu").text()).value_or(0); }

// A job that replaces another under its name has the same host names, so the owner's UID is left out.
std::string RankOf(const sim::Value& pod) {
  const sim::Value labels = pod["metadata.labels"];
  if (pod["metadata.ownerReferences.0.kind"].text() != "TrainJob") return "";
  return Join({pod["metadata.namespace"].text(), labels.Key("batch.kubernetes.io/job-name").text(),
               labels.Key(sim::kRankLabel).text()},
              "/");
}

}  // namespace

std::string NodeOf(const sim::Value& pod) {
  if (pod["spec.nodeName"].exists()) return pod["spec.nodeName"].text();
  const sim::Value required = pod["spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"];
  return required["nodeSelectorTerms.0.matchFields"].Find("key", "metadata.name")["values.0"].text();
}

int64_t GpusOfPod(const sim::Value& pod) {
  int64_t gpus = 0;
  for (const sim::Value& container : pod["spec.containers"].items()) gpus += GpusIn(container["resources.limits"]);
  return gpus;
}

int64_t GpusOfNode(const sim::Value& node) { return GpusIn(node["status.allocatable"]); }

void Invariants::SeeNode(const sim::Value& node) { gpus_by_node_[node["metadata.name"].text()] = GpusOfNode(node); }

void Invariants::SeePod(const sim::Value& pod, bool gone) {
  const std::string uid = pod["metadata.uid"].text();
  const std::string phase = pod["status.phase"].text();
  if (gone || phase == "Succeeded" || phase == "Failed") {
    live_.erase(uid);
    return;
  }
  const std::string node = NodeOf(pod);
  if (live_.contains(uid) && live_.at(uid).node == node) return;
  const bool is_new = live_.erase(uid) == 0;
  const LivePod seen{.name = pod["metadata.name"].text(), .rank = RankOf(pod), .node = node, .gpus = GpusOfPod(pod)};
  int64_t gpus = seen.gpus;
  for (const auto& [other_uid, other] : live_) {
    if (is_new && !seen.rank.empty() && other.rank == seen.rank) {
      breaches_.push_back(seen.name + " was created while " + other.name + " was live");
    }
    if (other.node == node) gpus += other.gpus;
  }
  if (gpus_by_node_.contains(node) && gpus > gpus_by_node_.at(node)) {
    breaches_.push_back("with " + seen.name + ", " + Plural(gpus, "GPU") + " of " + node + " were committed");
  }
  live_[uid] = seen;
}

}  // namespace shunter::faults
