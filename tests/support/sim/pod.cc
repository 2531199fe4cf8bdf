#include "sim/pod.h"

#include <ostream>

#include "base/text.h"

namespace shunter::sim {

Pod Pod::From(const Value& object) {
  const Value labels = object["metadata.labels"];
  return {.ns = object["metadata.namespace"].text(),
          .name = object["metadata.name"].text(),
          .uid = object["metadata.uid"].text(),
          .job = labels.Key(kJobLabel).text(),
          .rank = ParseInteger(labels.Key(kRankLabel).text()),
          .node = object["spec.nodeName"].text(),
          .phase = object["status.phase"].text(),
          .ready = object["status.conditions"].Find("type", "Ready")["status"].text() == "True",
          .deleting = object["metadata.deletionTimestamp"].exists(),
          .object = object};
}

std::ostream& operator<<(std::ostream& out, const Pod& pod) {
  out << pod.ns << '/' << pod.name << ' ' << pod.phase;
  if (pod.rank) out << ", rank " << *pod.rank;
  if (!pod.node.empty()) out << ", on " << pod.node;
  if (pod.ready) out << ", ready";
  if (pod.deleting) out << ", deleting";
  return out;
}

}  // namespace shunter::sim
