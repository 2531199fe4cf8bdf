#include "placement/fit/fit.h"

#include <algorithm>

namespace shunter::placement {
namespace {

// A worker of a TPU slice takes a whole node.
bool HasShape(const devices::DeviceRequest& request, const devices::Offer& offer, std::optional<int64_t> devices) {
  return request.topology.empty() ||
         (offer.topology == request.topology && devices.value_or(request.count) == request.count);
}

// Looks at one node after another for one option.
class Surveyor {
 public:
  Surveyor(const Inquiry& inquiry, Supposing supposing)
      : inquiry_(inquiry),
        demand_(inquiry.demand),
        option_(inquiry.option),
        supposing_(supposing),
        requests_(NodeRequests(inquiry.ledger.books, option_)) {
    for (const auto& [resource, need] : requests_) {
      if (api::IsExtendedResource(resource)) extended_.push_back(resource);
    }
    const auto& request = option_.devices;
    const Stock* stock = inquiry.site.stock;
    mixed_names_ = request && !request->resource.empty() && stock != nullptr &&
                   CountOf(stock->resources(), request->resource) != std::ssize(stock->members());
    picky_ = !demand_.node_selector.empty() || demand_.affinity || !demand_.volumes.empty() || !extended_.empty() ||
             !option_.together_by.empty() || !option_.node_requirements.empty() ||
             (request && (request->min_memory_bytes > 0 || request->min_cuda || !request->topology.empty()));
  }

  Survey VisitAll() && {
    if (!option_.devices) {
      for (const auto& [name, book] : inquiry_.ledger.books.nodes()) Visit({.book = book});
    } else if (inquiry_.site.stock != nullptr) {
      for (const auto& [name, member] : inquiry_.site.stock->members()) Visit(member);
    }
    if (full_nodes_ > 0) survey_.obstacles[Obstacle::kDevices].nodes += full_nodes_;
    KeepApart();
    return std::move(survey_);
  }

  Survey VisitOnly(const std::set<std::string_view>& nodes) && {
    const Stock* stock = inquiry_.site.stock;
    for (const std::string_view name : nodes) {
      if (!option_.devices) {
        if (const auto found = inquiry_.ledger.books.nodes().find(name); found != inquiry_.ledger.books.nodes().end()) {
          Visit({.book = found->second});
        }
      } else if (stock != nullptr && stock->members().contains(name)) {
        Visit(stock->members().find(name)->second);
      }
    }
    return std::move(survey_);
  }

  // In the order in which nodes are packed, so that it can stop once it has enough.
  Survey VisitFullestFirst(const Stock& stock) && {
    int64_t wanted = option_.workers;
    for (auto level = stock.by_free().lower_bound(option_.devices->count); level != stock.by_free().end(); ++level) {
      for (const auto& [name, member] : level->second) {
        const int64_t before = survey_.workers;
        Visit(*member);
        if (survey_.workers == before || survey_.candidates.back().last_resort) continue;
        wanted -= survey_.workers - before;
        if (wanted <= 0 && option_.together_by.empty()) return std::move(survey_);
      }
    }
    return std::move(survey_);
  }

 private:
  // Always false, for the checks below to return.
  bool Blocked(Obstacle obstacle, std::string_view detail = {}) {
    Hindrance& hindrance = survey_.obstacles[obstacle];
    if (hindrance.nodes++ == 0) hindrance.detail = detail;
    return false;
  }

  // Leaves one candidate in each domain that the workers may not share: the first of those with the most free.
  void KeepApart() {
    std::vector<Candidate>& candidates = survey_.candidates;
    for (const std::string& label : option_.apart_by) {
      std::map<std::string_view, Candidate> best;
      const auto free = [](const Candidate& one) { return one.book->Free(one.MainResource()); };
      const auto domain = [&](const Candidate& one) { return api::ValueOf(one.book->node->labels, label); };
      for (const Candidate& candidate : candidates) {
        Candidate& known = best.try_emplace(domain(candidate), candidate).first->second;
        if (free(candidate) > free(known)) known = candidate;
      }
      std::erase_if(candidates, [&](const Candidate& candidate) {
        if (domain(candidate).empty() || best.at(domain(candidate)).book == candidate.book) return false;
        survey_.workers -= candidate.workers;
        return !Blocked(Obstacle::kSameDomain, label);
      });
    }
  }

  bool IsDrained() const { return supposing_ == Supposing::kJobsGone || supposing_ == Supposing::kEmptied; }

  // Empty if it has enough of everything for one worker.
  std::string LackOf(const api::Node& node) const {
    const auto lack = std::ranges::find_if(
        requests_, [&](const auto& need) { return node.allocatable.Get(need.name) < need.amount; });
    return lack == requests_.end() ? "" : lack->name;
  }

  bool IsEligible(const Member& member) {
    const api::Node& node = *member.book->node;
    const auto selects = [&](const api::NodeSelector& selector) { return Selects(selector, node.name, node.labels); };
    if (!api::HasLabels(node.labels, demand_.node_selector)) return Blocked(Obstacle::kSelector);
    if (demand_.affinity && !selects(*demand_.affinity)) return Blocked(Obstacle::kSelector);
    if (const devices::Offer* offer = member.offer) {
      if (!HasMemory(*option_.devices, *offer)) return Blocked(Obstacle::kMemory);
      if (!HasCuda(*option_.devices, *offer)) return Blocked(Obstacle::kCuda);
      if (!HasShape(*option_.devices, *offer, member.devices)) return Blocked(Obstacle::kShape);
    }
    for (const std::string& label : option_.together_by) {
      if (!node.labels.contains(label)) return Blocked(Obstacle::kNoDomain, label);
    }
    if (!option_.node_requirements.empty() && !api::Selects({.expressions = option_.node_requirements}, node.labels))
      return Blocked(Obstacle::kPodAffinity);
    for (const std::string_view resource : extended_) {
      if (node.capacity.Get(resource) == 0 && node.allocatable.Get(resource) == 0) {
        return Blocked(Obstacle::kAbsentResource, resource);
      }
    }
    return std::ranges::all_of(demand_.volumes, selects) || Blocked(Obstacle::kVolume);
  }

  bool IsOpen(const Member& member) {
    const NodeBook& book = *member.book;
    if (book.shutting_down || book.draining) return Blocked(Obstacle::kShuttingDown);
    if (book.gpu_fault && member.offer != nullptr) return Blocked(Obstacle::kGpuFault);
    if (book.node->readiness != api::Readiness::kReady) return Blocked(Obstacle::kNotReady);
    if (book.node->cordoned) return Blocked(Obstacle::kCordoned);
    if (book.repartitioning) return Blocked(Obstacle::kRepartitioning);
    for (const api::Taint& taint : book.node->taints) {
      if (!book.Tolerates(member.offer, taint) && !Tolerates(option_.tolerations, taint)) {
        return Blocked(Obstacle::kTaint, taint.ToString());
      }
    }
    return true;
  }

  // True if the node's own numbers show that it has too few devices.
  bool IsFull(const Member& member) {
    if (member.offer == nullptr || IsDrained() || !inquiry_.heeds_claims) return false;
    const int64_t free = member.free + member.preemptible + (supposing_ == Supposing::kSpotGone ? member.spot : 0);
    const NodeAmounts& taken = inquiry_.ledger.taken.nodes;
    if (free >= option_.devices->count || (!taken.empty() && taken.contains(member.book->node->name))) return false;
    survey_.largest_free_block = std::max(survey_.largest_free_block, free);
    ++full_nodes_;
    return true;
  }

  int64_t Free(const NodeBook& book, std::string_view resource) const {
    if (supposing_ == Supposing::kEmptied) return book.node->allocatable.Get(resource) - book.resident.Get(resource);
    if (supposing_ == Supposing::kJobsGone) {
      int64_t free = book.Idle(resource) + book.Preemptible(resource, option_.preempts_below);
      for (const Holding* holder : book.holders) {
        const bool goes = !holder->tenure.stuck && !holder->tenure.IsClaim();
        if (goes) free += holder->On(book.node->name).Get(resource);
      }
      return free;
    }
    return inquiry_.Free(book, resource) + (supposing_ == Supposing::kSpotGone ? book.spot.Get(resource) : 0);
  }

  // Sets how many workers the node has room for.
  bool HasRoom(Candidate& candidate) {
    const NodeBook& book = *candidate.book;
    candidate.workers = demand_.one_per_node ? 1 : option_.workers;
    int64_t on_idle = candidate.workers;
    const auto fits = [&](std::string_view resource, int64_t need) {
      const int64_t amount = Free(book, resource);
      const int64_t held = IsDrained() ? 0 : inquiry_.Held(book, resource);
      candidate.workers = std::min(candidate.workers, (amount - held) / need);
      on_idle = std::min(on_idle, (amount - held - book.Preemptible(resource, option_.preempts_below)) / need);
      return amount >= need;
    };
    if (candidate.offer != nullptr) {
      const std::string& resource = candidate.offer->access.resource;
      candidate.free_devices = Free(book, resource);
      survey_.largest_free_block = std::max(survey_.largest_free_block, candidate.free_devices);
      // A sidecar may ask for the same devices as the trainer.
      if (!fits(resource, option_.devices->count + requests_.Get(resource))) return Blocked(Obstacle::kDevices);
    }
    for (const auto& [resource, need] : requests_) {
      if (!fits(resource, need)) return Blocked(Obstacle::kResource, resource);
    }
    candidate.preempting = candidate.workers - std::max<int64_t>(on_idle, 0);
    return candidate.workers > 0 || Blocked(Obstacle::kHeld);
  }

  const api::AvoidedNode* FindAvoided(const Member& member) const {
    if (demand_.avoided_nodes.empty()) return nullptr;
    const auto found = std::ranges::find(demand_.avoided_nodes, member.book->node->name, &api::AvoidedNode::name);
    return found == demand_.avoided_nodes.end() ? nullptr : &*found;
  }

  // For a plain job, a full node is judged without reading anything but `member`.
  void Visit(const Member& member) {
    if (mixed_names_ && !IsRequested(*option_.devices, *member.offer)) return;
    ++survey_.offering;
    if (picky_ && !IsEligible(member)) return;
    if (survey_.eligible++ == 0 || !survey_.always_short_of.empty())
      survey_.always_short_of = LackOf(*member.book->node);
    survey_.largest_node = std::max(survey_.largest_node, member.devices);
    const int64_t workers_when_empty = member.offer != nullptr ? member.devices / option_.devices->count : 0;
    survey_.workers_when_empty += workers_when_empty;
    if (member.offer == nullptr || workers_when_empty >= 2) survey_.shares_nodes = !demand_.one_per_node;
    if (!member.open && !IsOpen(member)) return;
    const api::AvoidedNode* avoided = FindAvoided(member);
    if (avoided != nullptr && avoided->excluded) {
      Blocked(Obstacle::kExcluded, avoided->name);
      return;
    }
    Candidate candidate{.book = member.book, .offer = member.offer};
    if (IsFull(member) || !HasRoom(candidate)) return;
    // A job with no devices should not use up the CPUs that go with someone's GPUs.
    candidate.last_resort = avoided != nullptr || member.book->suspect_until > inquiry_.ledger.now ||
                            (member.offer == nullptr && !member.book->offers.empty());
    survey_.workers += candidate.workers;
    survey_.candidates.push_back(candidate);
  }

  const Inquiry& inquiry_;
  const Demand& demand_;
  const Option& option_;
  const Supposing supposing_;
  const api::Resources requests_;
  std::vector<std::string_view> extended_;
  bool mixed_names_ = false;  // Only some of the supply's nodes offer the resource that is asked for by name.
  bool picky_ = false;        // The job may tell the supply's nodes apart.
  int full_nodes_ = 0;
  Survey survey_;
};

}  // namespace

api::Resources NodeRequests(const Books& books, const Option& option) {
  if (!option.own_scheduler) return option.requests;
  api::Resources requests;
  for (const auto& [resource, need] : option.requests) {
    if (!api::IsExtendedResource(resource) || books.IsAdvertised(resource)) requests.Add(resource, need);
  }
  return requests;
}

api::Resources Inquiry::FootprintFor(const devices::Offer* offer) const {
  api::Resources footprint = NodeRequests(ledger.books, option);
  if (offer != nullptr) footprint.Add(offer->access.resource, option.devices->count);
  return footprint;
}

int64_t Inquiry::Free(const NodeBook& book, std::string_view resource) const {
  const int64_t free =
      (heeds_claims ? book.Free(resource) : book.Idle(resource)) + book.Preemptible(resource, option.preempts_below);
  return ledger.taken.nodes.empty() ? free : free - AmountsOn(ledger.taken.nodes, book.node->name).Get(resource);
}

int64_t Inquiry::Held(const NodeBook& book, std::string_view resource) const {
  int64_t held = 0;
  for (const Hold& hold : ledger.holds) {
    if (heeds_holds && ledger.IsBoundBy(hold, option.tier))
      held += AmountsOn(hold.nodes, book.node->name).Get(resource);
  }
  return held;
}

Survey SurveySite(const Inquiry& inquiry, Supposing supposing) { return Surveyor(inquiry, supposing).VisitAll(); }

std::vector<Candidate> CandidatesAmong(const Inquiry& inquiry, const std::set<std::string_view>& nodes) {
  return Surveyor(inquiry, Supposing::kNothing).VisitOnly(nodes).candidates;
}

std::vector<Candidate> FindCandidates(const Inquiry& inquiry) {
  const Stock* stock = inquiry.site.stock;
  const bool by_free_devices = stock != nullptr && inquiry.ledger.taken.nodes.empty() && inquiry.heeds_claims &&
                               !inquiry.ledger.books.HasPlaceholders() && inquiry.option.apart_by.empty();
  if (!by_free_devices) return SurveySite(inquiry).candidates;
  return Surveyor(inquiry, Supposing::kNothing).VisitFullestFirst(*stock).candidates;
}

// Of such a node only the pool's labels and the devices are known. The timer catches what else it may lack.
std::optional<Obstacle> ObstacleToGrowth(const Inquiry& inquiry) {
  const Growth& growth = *inquiry.site.growth;
  const Option& option = inquiry.option;
  const Pool* pool = inquiry.site.pool();
  for (const auto& [key, value] : inquiry.demand.node_selector) {
    const std::string_view known = pool != nullptr ? api::ValueOf(pool->spec().node_selector, key) : "";
    if (key == api::kHostLabel || (!known.empty() && known != value)) return Obstacle::kSelector;
  }
  if (!option.devices) return std::nullopt;
  const devices::DeviceRequest& request = *option.devices;
  if (!HasMemory(request, growth.offer)) return Obstacle::kMemory;
  if (!HasCuda(request, growth.offer)) return Obstacle::kCuda;
  // A discovered TPU pool can grow by a slice of any shape.
  if (pool != nullptr && !HasShape(request, growth.offer, growth.devices_per_node)) return Obstacle::kShape;
  const int64_t on_one_node =
      std::ranges::count(option.together_by, api::kHostLabel) > 0 ? option.TotalDevices() : request.count;
  if (growth.devices_per_node.value_or(on_one_node) < on_one_node) return Obstacle::kDevices;
  return std::nullopt;
}

}  // namespace shunter::placement
