#include "faults/outcome.h"

#include <set>

#include "base/text.h"
#include "sim/pod.h"

namespace shunter::faults {
namespace {

using Facts = std::map<std::string, std::string>;

// "a b, a b" from the named members of each item.
std::string Digest(const sim::Value& list, const std::vector<std::string>& members) {
  std::vector<std::string> items;
  for (const sim::Value& item : list.items()) {
    std::vector<std::string> values;
    values.reserve(members.size());
    for (const std::string& member : members) values.push_back(item[member].text());
    items.push_back(Join(values, " "));
  }
  return Join(items, ", ");
}

Facts FactsOfJob(const sim::Value& status) {
  Facts facts;
  for (const char* path :
       {"phase", "reason", "ready", "placement.accelerator", "placement.pool", "placement.tier",
        "placement.reservation", "attempt", "restarts", "jobsStatus", "internal.stage", "internal.generation",
        "internal.replaced", "internal.inPlace", "internal.victims", "internal.clock.renewals"}) {
    facts[path] = status[path].text();
  }
  facts["history"] = Digest(status["history"], {"attempt", "cause", "counted"});
  facts["conditions"] = Digest(status["conditions"], {"type", "status"});
  return facts;
}

Facts FactsOf(const std::string& kind, const sim::Value& object) {
  if (kind == "TrainJob") return FactsOfJob(object["status"]);
  if (kind == "Pod") return {{"phase", object["status.phase"].text()}};
  if (kind == "AcceleratorPool") return {{"status", object["status"].text()}};
  if (kind == "AcceleratorReservation") {
    return {{"phase", object["status.phase"].text()}, {"used", object["status.used"].text()}};
  }
  return {};
}

std::string Spell(const std::string& fact) { return fact.empty() ? "absent" : "\"" + fact + "\""; }
std::string Spell(int count) { return std::to_string(count); }

template <typename T>
void Compare(const std::string& lead, const std::map<std::string, T>& clean, const std::map<std::string, T>& faulty,
             std::vector<std::string>& lines) {
  std::set<std::string> keys;
  for (const auto& [key, value] : clean) keys.insert(key);
  for (const auto& [key, value] : faulty) keys.insert(key);
  for (const std::string& key : keys) {
    const T expected = clean.contains(key) ? clean.at(key) : T();
    const T found = faulty.contains(key) ? faulty.at(key) : T();
    if (found != expected) lines.push_back(lead + key + " is " + Spell(found) + ", not " + Spell(expected));
  }
}

}  // namespace

std::string PodKey(const sim::Value& pod) {
  const sim::Value labels = pod["metadata.labels"];
  if (!labels.Key(sim::kRankLabel).exists()) return pod["metadata.name"].text();
  return labels.Key("batch.kubernetes.io/job-name").text() + " rank " + labels.Key(sim::kRankLabel).text() +
         " generation " + pod["metadata.annotations"].Key("shunter.dev/pod-generation").text();
}

void AddToEndState(Outcome& outcome, const std::string& kind, const sim::Value& object) {
  const std::string name = kind + " " + (kind == "Pod" ? PodKey(object) : object["metadata.name"].text());
  outcome.end_state[name] = object["metadata.deletionTimestamp"].exists() ? "being deleted" : "present";
  for (const auto& [key, fact] : FactsOf(kind, object)) outcome.end_state[name + ": " + key] = fact;
}

std::vector<std::string> Differences(const Outcome& clean, const Outcome& faulty) {
  std::vector<std::string> lines;
  Compare("", clean.end_state, faulty.end_state, lines);
  Compare("the number of creates of ", clean.created, faulty.created, lines);
  Compare("the number of deletes of ", clean.deleted, faulty.deleted, lines);
  return lines;
}

}  // namespace shunter::faults
