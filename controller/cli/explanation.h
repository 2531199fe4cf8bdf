#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/cluster_view.h"
#include "cli/terminal.h"

// `shunter explain`.
namespace shunter::cli {

struct PoolVerdict {
  std::string pool;
  std::string accelerator;
  std::string verdict;  // "Placed", "Fits", or the name of a placement::Refusal.
  std::string message;
  // Where it fits: the reservations that it would be charged to, and the Spot jobs that would have to go.
  std::vector<std::string> reservations;
  std::vector<std::string> victims;
};

struct ChoiceReport {
  int choice = 0;
  std::string request;
  int count = 0;
  int num_nodes = 0;
  api::RequestedTier tier = api::RequestedTier::kGuaranteed;
  std::string topology;
  std::vector<PoolVerdict> pools;  // Empty when the user's rights do not reach.
};

struct QueuePlace {
  int position = 0;
  int length = 0;
  std::optional<int> priority;
  Time waiting_since;
  std::vector<std::string> order;  // The terms that put it there, the weightiest first.
  int other_teams_ahead = 0;       // Jobs.
  std::optional<Time> estimated_start;
  bool start_is_planned = false;
  bool whole_cluster = true;  // Otherwise only the namespace's jobs were counted.
};

struct TimeUse {
  Seconds used{};
  Seconds limit{};
};

struct Explanation {
  std::string ns;
  std::string name;
  api::TrainJobStatus status;
  std::vector<std::string> victims;  // The Spot jobs that it is evicting.
  std::vector<ChoiceReport> choices;
  Time now;
  std::optional<api::ElasticPolicy> elastic;
  std::optional<Time> settled;  // Set while it runs, and could grow or move up.
  std::optional<TimeUse> time;
  std::optional<QueuePlace> queue;
  std::vector<std::string> hidden;
  std::optional<Time> published;  // Set if the operator's report stands in for what is hidden.
};

Result<Explanation> Explain(const ClusterView& view, const std::string& ns, const std::string& name);

// docs/command-line.md gives the format.
std::string ToJson(const Explanation& explanation);
std::string ToText(const Explanation& explanation, const Style& style);

}  // namespace shunter::cli
