#include <fmt/core.h>

#include "base/text.h"
#include "placement/admission/admission.h"

namespace shunter::placement {
namespace {

struct GroupIsFull {
  std::string group;
  int limit = 0;
  std::vector<std::string> jobs;

  std::string Describe() const {
    constexpr size_t kMaxNamed = 3;
    const std::vector named(jobs.begin(), std::ranges::next(jobs.begin(), kMaxNamed, jobs.end()));
    return fmt::format("the group {} runs {} at a time, and is taken by {}{}", OneLine(group), Plural(limit, "job"),
                       Join(named, ", "), named == jobs ? "" : fmt::format(" and {} more", jobs.size() - kMaxNamed));
  }

  bool operator==(const GroupIsFull&) const = default;
};

}  // namespace

std::optional<Refusal> CheckGroup(const CacheView& view) {
  const Requester& requester = view.requester;
  if (requester.group.empty()) return std::nullopt;
  std::vector<std::string> jobs = view.cache.MembersOf(requester.group);
  // A job with a planned start has its slot from now on.
  const bool has_slot = std::ranges::count(jobs, view.job) > 0;
  for (const Hold& hold : view.holds) {
    if (hold.start && hold.requester.group == requester.group && !has_slot && view.IsBehind(hold, hold.tier))
      jobs.push_back(hold.job);
  }
  std::erase(jobs, view.job);
  if (std::ssize(jobs) < requester.group_limit) return std::nullopt;
  for (std::string& job : jobs) job.erase(0, requester.ns.size() + 1);
  return Refusal(reason::kConcurrencyLimit,
                 GroupIsFull{requester.group.substr(requester.ns.size() + 1), requester.group_limit, std::move(jobs)});
}

}  // namespace shunter::placement
