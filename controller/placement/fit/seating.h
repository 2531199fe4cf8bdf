#pragma once

#include <optional>
#include <string>
#include <vector>

#include "placement/fit/fit.h"

// Which node each worker gets.
namespace shunter::placement {

// The candidates that share their values of the option's `together_by`. Without such labels there is one.
struct Domain {
  std::vector<Candidate> candidates;
  int64_t workers = 0;
};

// In the order of their values.
std::vector<Domain> SplitIntoDomains(std::vector<Candidate> candidates, const Option& option);

// One node for each worker, filling the fullest nodes first so that large blocks stay whole, and placeholders'
// room last. Fewer if room runs out.
std::vector<std::string> Pack(std::vector<Candidate> candidates, int64_t workers);

// How many of the job's workers may wait for new nodes. Negative while other jobs await nodes that have come.
int64_t SeatsToCome(const Inquiry& inquiry);

// Seats the gang in the tightest domain that holds it, else in the roomiest and on nodes to come.
std::optional<std::vector<std::string>> Seat(const Inquiry& inquiry);

// Seats the `movable` ranks of a plan again within its supply and domain, each on its own node if that still has room.
// The ledger must not count those ranks.
std::optional<std::vector<std::string>> Reseat(Ledger ledger, Demand demand, const Option& option, const Supply& supply,
                                               std::vector<std::string> plan, const std::vector<int>& movable);

// What one worker takes on the node, which may be one to come.
api::Resources FootprintOn(const Books& books, std::string_view node, const Option& option, const Supply& supply);

}  // namespace shunter::placement
