#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "placement/fit/sites.h"

// How the pods of a plan reach their nodes.
namespace shunter::placement {

// True if the pods must be left to the scheduler, so that an autoscaler reacts to them.
bool AwaitsAutoscaler(const Books& books, const Supply& supply, std::span<const api::PlannedNode> plan);

// How long such pods may stay unscheduled.
Seconds ScaleUpTimeout(const Books& books, const Supply& supply);

// The resource, selector and tolerations of the worker on `node`. With `open_domain` it does not name the domain, which
// nodes to come will decide. A pod that is not `pinned` is also kept out of other pools that its selector matches.
devices::Access AccessFor(const Books& books, const Option& option, const Site& site, const api::PlannedNode& node,
                          bool pinned, bool open_domain);

// The option's `together_by`, without the labels that the pool's selector settles.
std::vector<std::string> OpenDomainLabels(const Option& option, const Site& site);

}  // namespace shunter::placement
