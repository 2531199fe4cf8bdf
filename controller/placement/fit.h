#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "placement/books.h"
#include "placement/demand.h"

// Whether a gang fits a set of nodes, node by node.
namespace shunter::placement {

// The books as one decision sees them.
struct Ledger {
  const Books& books;
  Time now;
  NodeAmounts taken;  // Beyond the books. Negative for what the asking job may use again.
  NodeAmounts held;   // For a job that has waited too long.
};

// Why a node takes no worker. Up to kVolume the node can never serve the job; the others may pass.
enum class Obstacle : uint8_t {
  kSelector,
  kMemory,
  kCuda,
  kAbsentResource,
  kVolume,
  kNotReady,
  kCordoned,
  kRepartitioning,
  kTaint,
  kExcluded,
  kDevices,
  kResource,
  kHeld,
};

struct Hindrance {
  int nodes = 0;
  std::string detail;  // The first such node's taint or resource.
};

struct Candidate {
  const NodeBook* book = nullptr;
  const devices::Offer* offer = nullptr;  // Null for a job with no devices.
  int64_t workers = 0;                    // How many it has room for.
  int64_t free_devices = 0;
  bool last_resort = false;
};

struct Survey {
  std::vector<Candidate> candidates;
  std::map<Obstacle, Hindrance> obstacles;
  int offering = 0;  // Nodes that have the devices asked for.
  int eligible = 0;  // Those of them that could ever serve the job.
  int64_t workers = 0;
  int64_t largest_free_block = 0;
  // Of the eligible nodes, by their devices alone and as if they were empty.
  int64_t largest_node = 0;
  int64_t workers_when_empty = 0;
  bool shares_nodes = false;  // Some eligible node is large enough for two workers.
};

// The nodes that one attempt may span: a supply's, or all of them for a job with no devices.
struct Site {
  Supply supply;
  const Books::Members* nodes = nullptr;
  devices::DeviceKind kind = devices::DeviceKind::kOther;
};

// The sites that may have the option's devices, in the order to try them.
std::vector<Site> SitesFor(const Books& books, const Option& option);
std::optional<Site> FindSite(const Books& books, const Option& option, const Supply& supply);

Survey SurveySite(const Ledger& ledger, const Demand& demand, const Option& option, const Site& site);

// As if every job, and every other pod that holds an accelerator, had left.
Survey SurveyEmptySite(const Ledger& ledger, const Demand& demand, const Option& option, const Site& site);

// One node for each worker, filling the fullest nodes first so that large blocks stay whole. Fewer if room runs out.
std::vector<std::string> Pack(Survey survey, int workers);

// What one worker takes on the node.
api::Resources FootprintOn(const NodeBook& book, const Option& option, const Supply& supply);

// Seats the `movable` ranks of a plan again within its supply, each on its own node if that still has room.
// The ledger must not count those ranks.
std::optional<std::vector<std::string>> Reseat(Ledger ledger, const Demand& demand, const Option& option,
                                               const Supply& supply, std::vector<std::string> plan,
                                               const std::vector<int>& movable);

}  // namespace shunter::placement
