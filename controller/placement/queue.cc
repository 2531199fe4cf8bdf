#include "placement/queue.h"

#include <algorithm>
#include <deque>
#include <numeric>
#include <set>
#include <tuple>

#include "placement/place.h"

namespace shunter::placement {
namespace {

// A gang's seats on an emptied site.
struct Claim {
  const Option* option = nullptr;
  Site site;
  Survey emptied;
};

bool CouldHold(const Finding& finding, const std::set<Supply>& held) {
  return finding.refusal == Refusal::kInsufficientCapacity && !held.contains(finding.supply);
}

std::optional<Claim> FirstClaim(const Ledger& ledger, const Demand& demand, const Verdict& verdict,
                                const std::set<Supply>& held) {
  for (const Finding& finding : verdict.findings) {
    if (!CouldHold(finding, held)) continue;
    const Option& option = OptionOf(demand, finding.choice);
    const Site site = *FindSite(ledger.books, option, finding.supply);
    Survey emptied = SurveyEmptySite(ledger, demand, option, site);
    if (emptied.workers >= option.workers) return Claim{&option, site, std::move(emptied)};
  }
  return std::nullopt;
}

// Takes the nodes that are closest to being free. They can then only drain, so the choice is stable.
void Hold(Claim claim, Ledger& ledger) {
  const Option& option = *claim.option;
  const auto least_free_last = [&](const Candidate& candidate) {
    const auto resource = candidate.offer != nullptr ? std::string_view(candidate.offer->access.resource) : api::kCpu;
    const auto taken = ledger.taken.find(candidate.book->node->name);
    return (taken == ledger.taken.end() ? 0 : taken->second.Get(resource)) - candidate.book->Free(resource);
  };
  std::ranges::stable_sort(claim.emptied.candidates, {}, least_free_last);
  int64_t unseated = option.workers;
  for (const Candidate& candidate : claim.emptied.candidates) {
    if (unseated == 0) break;
    const int64_t here = std::min(candidate.workers, unseated);
    ledger.held[candidate.book->node->name].Add(FootprintOn(*candidate.book, option, claim.site.supply), here);
    unseated -= here;
  }
}

class QueueWalk {
 public:
  QueueWalk(const Books& books, std::span<const QueueEntry> entries, Duration hold_after, Time now)
      : entries_(entries), hold_after_(hold_after), ledger_{.books = books, .now = now} {
    outcome_.verdicts.resize(entries.size());
  }

  QueueOutcome Run() && {
    std::vector<size_t> sorted(entries_.size());
    std::iota(sorted.begin(), sorted.end(), 0);
    std::ranges::sort(sorted, {}, [&](size_t index) { return std::tuple_cat(Level(index), Seniority(index)); });
    for (auto start = sorted.begin(); start != sorted.end();) {
      const auto end = std::find_if(start, sorted.end(), [&](size_t index) { return Level(index) != Level(*start); });
      ServeInTurns({start, end});
      start = end;
    }
    outcome_.held = std::move(ledger_.held);
    return std::move(outcome_);
  }

 private:
  using SeniorityKey = std::tuple<Time, std::string_view, std::string_view>;

  // What holds for every job with one demand.
  struct Refused {
    Verdict verdict;
    bool cannot_hold = false;
  };

  const Applicant& At(size_t index) const { return *entries_[index].applicant; }
  std::tuple<int64_t, bool> Level(size_t index) const {
    return {-int64_t{At(index).priority}, !entries_[index].holds_nodes};
  }
  SeniorityKey Seniority(size_t index) const { return {At(index).created, At(index).name, At(index).ns}; }

  // A namespace's turn comes again as soon as it holds the fewest devices, counting those it has just been given.
  void ServeInTurns(std::span<const size_t> level) {
    std::map<std::string_view, std::deque<size_t>> lines;
    for (const size_t index : level) lines[At(index).ns].push_back(index);
    std::set<std::tuple<int64_t, SeniorityKey, size_t>> turns;
    const auto line_up = [&](size_t index) {
      const std::string& ns = At(index).ns;
      turns.emplace(ledger_.books.DevicesOfNamespace(ns) + granted_[ns], Seniority(index), index);
    };
    for (const auto& [ns, line] : lines) line_up(line.front());
    while (!turns.empty()) {
      const size_t index = std::get<size_t>(turns.extract(turns.begin()).value());
      Serve(index);
      auto& line = lines[At(index).ns];
      line.pop_front();
      if (!line.empty()) line_up(line.front());
    }
  }

  void Serve(size_t index) {
    const Applicant& applicant = At(index);
    Verdict& verdict = outcome_.verdicts[index];
    outcome_.order.push_back(index);
    // Room only shrinks during a walk, so a demand that was refused stays refused.
    if (const auto known = refused_.find(&applicant.demand); known != refused_.end()) {
      verdict = known->second.verdict;
      return ConsiderHold(applicant, known->second, verdict);
    }
    verdict = Place(ledger_, applicant.demand);
    if (!verdict.plan) {
      return ConsiderHold(applicant, refused_.emplace(&applicant.demand, Refused{verdict}).first->second, verdict);
    }
    for (const auto& [node, amounts] : FootprintOf(ledger_.books, applicant.demand, *verdict.plan)) {
      ledger_.taken[node].Add(amounts);
      granted_[applicant.ns] += ledger_.books.DevicesIn(amounts);
    }
  }

  // A newer job in front does not use up the pool's one hold, or a stream of those would starve the overdue job.
  void ConsiderHold(const Applicant& applicant, Refused& refused, Verdict& verdict) {
    const auto could_hold = [&](const Finding& finding) { return CouldHold(finding, held_supplies_); };
    if (refused.cannot_hold || std::ranges::none_of(verdict.findings, could_hold)) return;
    const Time overdue = applicant.waiting_since + hold_after_;
    if (ledger_.now < overdue) return KeepEarliest(verdict.retry_at, overdue);
    auto claim = FirstClaim(ledger_, applicant.demand, verdict, held_supplies_);
    refused.cannot_hold = !claim;
    if (!claim) return;
    held_supplies_.insert(claim->site.supply);
    verdict.holds_nodes = true;
    Hold(std::move(*claim), ledger_);
    refused_.clear();  // Later jobs must be told of the hold.
  }

  struct ByValue {
    bool operator()(const Demand* first, const Demand* second) const { return *first < *second; }
  };

  const std::span<const QueueEntry> entries_;
  const Duration hold_after_;
  Ledger ledger_;
  QueueOutcome outcome_;
  std::map<std::string_view, int64_t> granted_;
  std::map<const Demand*, Refused, ByValue> refused_;
  std::set<Supply> held_supplies_;
};

}  // namespace

QueueOutcome WalkQueue(const Books& books, std::span<const QueueEntry> entries, Duration hold_after, Time now) {
  return QueueWalk(books, entries, hold_after, now).Run();
}

}  // namespace shunter::placement
