#pragma once

#include <optional>
#include <vector>

#include "placement/fit/fit.h"

// Which node each worker gets.
namespace shunter::placement {

// The candidates that share their values of the option's `together_by`. Without such labels there is one.
struct Domain {
  std::vector<Candidate> candidates;
  int64_t workers = 0;  // In whole segments.
};

// In the order of their values.
std::vector<Domain> SplitIntoDomains(std::vector<Candidate> candidates, const FitRequest& fit);

// One node for each worker. A gang takes few domains of the network, and within one the fullest nodes first, so that
// large blocks stay whole. Last resorts and placeholders' room go last. Fewer if room runs out.
api::NodePlan Pack(std::vector<Candidate> candidates, int64_t workers, const FitRequest& fit);

// How many of the job's workers may wait for new nodes. Negative while other jobs await nodes that have come.
int64_t SeatsToCome(const FitRequest& fit);

// Seats the gang in the tightest domain that holds it, else in the roomiest and on nodes to come.
std::optional<api::NodePlan> Seat(const FitRequest& fit);

// Seats the `movable` ranks of a plan again within its flavor and domain, each on its own node if that still has room.
// Those that are also `displaced` have no right to their own. The view must not count the movable ranks.
std::optional<api::NodePlan> Reseat(CacheView view, Demand demand, const Option& option, const Flavor& flavor,
                                    api::NodePlan plan, const std::vector<int>& movable,
                                    const std::set<int>& displaced);

// The ranks of a plan whose own nodes still have room for them. The view must not count the `movable` ranks.
std::vector<int> RanksThatStand(const CacheView& view, const Demand& demand, const Option& option, const Flavor& flavor,
                                const api::NodePlan& plan, const std::vector<int>& movable);

// Adds what so many workers take there.
void AddSeats(const ClusterCache& cache, const api::PlannedNode& node, const Option& option, const Flavor& flavor,
              int seats, Footprint& footprint);

}  // namespace shunter::placement
