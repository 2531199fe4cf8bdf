#include "placement/teams/teams.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "placement/flavor.h"

namespace shunter::placement {

double TeamUse::Standing() const { return (recent_hours + kHoursAhead * devices) / weight; }

bool Teams::Set(api::Team team) {
  // A Team with a mistake keeps its namespaces, and as much of the rest as could be read.
  team.spec.weight = std::max(team.spec.weight, 1);
  if (team.spec.max_time_limit_seconds <= 0) team.spec.max_time_limit_seconds.reset();
  if (team.spec.budget && team.spec.budget->device_hours < 0) team.spec.budget.reset();
  api::Team& known = members_[team.meta.name].object;
  const bool changed = known.meta.uid != team.meta.uid || known.spec != team.spec;
  known = std::move(team);
  if (changed) AssignNamespaces();
  return changed;
}

void Teams::Remove(const std::string& name) {
  members_.erase(name);
  AssignNamespaces();
}

// The older Team keeps a namespace, so that a new one's mistake takes nothing from it.
void Teams::AssignNamespaces() {
  std::vector<Member*> by_age;
  for (auto& [name, member] : members_) by_age.push_back(&member);
  std::ranges::stable_sort(by_age, {}, [](const Member* member) { return member->object.meta.created; });
  team_of_.clear();
  for (Member* member : by_age) {
    const std::string& name = member->object.meta.name;
    member->namespaces.clear();
    member->lost.clear();
    for (const std::string& ns : member->object.spec.namespaces) {
      const auto [owner, added] = team_of_.emplace(ns, name);
      if (added) member->namespaces.push_back(ns);
      if (owner->second != name) member->lost.emplace(ns, owner->second);
    }
  }
}

bool Teams::Settle() {
  const Time now = usage_.now();
  std::set<std::string> exhausted;
  // Every Team's hours begin anew with a week or a month, and its status must show that.
  const bool renewed = next_period_ && *next_period_ <= now;
  next_period_.reset();
  if (!empty()) next_period_ = std::min(EndOf(api::BudgetPeriod::kWeek, now), EndOf(api::BudgetPeriod::kMonth, now));
  next_change_ = next_period_;
  for (const auto& [name, member] : members_) {
    const std::optional<api::Budget>& budget = member.object.spec.budget;
    if (!budget) continue;
    const double left = budget->device_hours - SpentBy(&member.object, member.namespaces).device_hours;
    const Time renewal = EndOf(budget->period, now);
    int64_t parts = 0;
    for (const std::string& ns : member.namespaces) parts += usage_.RateOf(ns).charged;
    // Sums of fractions may fall a hair short.
    constexpr double kRounding = 1e-7;
    if (left <= kRounding) exhausted.insert(name);
    if (left <= kRounding || parts == 0) continue;
    const double hours = left * kDeviceParts / static_cast<double>(parts);
    const std::chrono::duration<double, std::ratio<3600>> wait(std::min(hours, InHours(renewal - now)));
    KeepEarliest(next_change_, now + std::max(std::chrono::round<Duration>(wait), Duration(1)));
  }
  return std::exchange(exhausted_, exhausted) != exhausted || renewed;
}

const Teams::Member* Teams::MemberFor(std::string_view ns) const {
  const std::string* name = FindIn(team_of_, ns);
  return name != nullptr ? &members_.find(*name)->second : nullptr;
}

const api::Team* Teams::Find(std::string_view ns) const {
  const Member* member = MemberFor(ns);
  return member != nullptr ? &member->object : nullptr;
}

std::span<const std::string> Teams::NamespacesWith(const std::string& ns) const {
  const Member* member = MemberFor(ns);
  return member != nullptr ? std::span(member->namespaces) : std::span(&ns, 1);
}

bool Teams::IsExhausted(std::string_view ns) const {
  const api::Team* team = exhausted_.empty() ? nullptr : Find(ns);
  return team != nullptr && exhausted_.contains(team->meta.name);
}

TeamUse Teams::StandingOf(const api::Team* team, std::span<const std::string> namespaces) const {
  TeamUse use{team != nullptr ? team->meta.name : namespaces.front(), team, team != nullptr ? team->spec.weight : 1};
  for (const std::string& ns : namespaces) {
    use.devices += static_cast<double>(usage_.RateOf(ns).held) / kDeviceParts;
    use.recent_hours += usage_.RecentHoursOf(ns);
  }
  return use;
}

TeamUse Teams::StandingOf(const std::string& ns) const { return StandingOf(Find(ns), NamespacesWith(ns)); }

api::Spending Teams::SpentBy(const api::Team* team, std::span<const std::string> namespaces) const {
  const api::BudgetPeriod period =
      team != nullptr ? team->spec.budget.value_or(api::Budget()).period : api::Budget().period;
  api::Spending spent;
  for (const std::string& ns : namespaces) {
    const api::Spending own = usage_.UseOf(ns).In(period);
    spent = {spent.device_hours + own.device_hours, spent.cost + own.cost};
  }
  return spent;
}

std::vector<TeamUse> Teams::All() const {
  std::vector<TeamUse> all;
  double recent = 0;
  const auto add = [&](const api::Team* team, std::span<const std::string> namespaces) {
    all.emplace_back(StandingOf(team, namespaces)).spent = SpentBy(team, namespaces);
    recent += all.back().recent_hours;
  };
  for (const auto& [name, member] : members_) add(&member.object, member.namespaces);
  for (const auto& [ns, use] : usage_.Record().namespaces) {
    if (!team_of_.contains(ns)) add(nullptr, {&ns, 1});
  }
  for (TeamUse& use : all) use.share = recent > 0 ? use.recent_hours / recent : 0;
  return all;
}

api::TeamStatus StatusOf(const TeamUse& use, const Teams& teams) {
  const auto hundredths = [](double number) { return std::round(number * 100) / 100; };
  const Teams::Member& member = teams.members().at(use.name);
  const api::TeamSpec& spec = member.object.spec;
  api::TeamStatus status{"Ready",
                         Plural(std::ssize(member.namespaces), "namespace"),
                         member.object.meta.generation.value_or(0),
                         hundredths(use.devices),
                         std::llround(use.spent.device_hours),
                         hundredths(use.share)};
  if (member.object.error) {
    status.reason = "InvalidSpec";
    status.message = member.object.error->ToString();
  } else if (!member.lost.empty()) {
    std::vector<std::string> losses;
    losses.reserve(member.lost.size());
    for (const auto& [ns, other] : member.lost)
      losses.push_back(fmt::format("{} stays with the older Team {}", ns, other));
    status.reason = "Overlap";
    status.message = fmt::format("spec.namespaces: {}; remove it from one of the two", Join(losses, ", and "));
  } else if (teams.exhausted().contains(use.name)) {
    status.reason = "BudgetExhausted";
    status.message = fmt::format(
        "its running jobs are Spot and new Guaranteed ones wait, until spec.budget.deviceHours is raised or begins "
        "anew at {}",
        FormatTime(EndOf(spec.budget->period, teams.usage().now())));
  }
  return status;
}

}  // namespace shunter::placement
