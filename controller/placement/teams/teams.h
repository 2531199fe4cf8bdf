#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "placement/teams/usage.h"

namespace shunter::placement {

// The devices that a team has now count as this many hours of use, so that a grant moves it back at once. With more,
// teams whose jobs take most of the cluster would take turns, whatever their weights.
inline constexpr int kHoursAhead = 4;

// What one team has and has used, in whole devices.
struct TeamUse {
  std::string name;  // A Team's, or that of a namespace which is in none.
  const api::Team* team = nullptr;
  int weight = 1;
  double devices = 0;
  double recent_hours = 0;
  api::Spending spent;  // In its budget's period, or else in the month.
  double share = 0;     // Of all teams' recent use.

  // Null with none.
  const api::Budget* budget() const { return team != nullptr && team->spec.budget ? &*team->spec.budget : nullptr; }
  // In device-hours. The lowest is served first.
  double Standing() const;
};

// Which namespace is whose, and what each team has used. A namespace that no Team has is a team of its own.
class Teams {
 public:
  struct Member {
    api::Team object;
    std::vector<std::string> namespaces;      // Those that it lists and has.
    std::map<std::string, std::string> lost;  // By namespace: the older Team that has it.
  };
  using Members = std::map<std::string, Member, std::less<>>;

  // False if only its status has changed.
  bool Set(api::Team team);
  void Remove(const std::string& name);
  // Decides whose budget is used up. True if that has changed, or a period has begun.
  bool Settle();

  Usage& usage() { return usage_; }
  const Usage& usage() const { return usage_; }
  const Members& members() const { return members_; }
  bool empty() const { return members_.empty(); }
  const std::set<std::string>& exhausted() const { return exhausted_; }
  // When a budget next runs out or begins anew.
  std::optional<Time> next_change() const { return next_change_; }

  // Null for a namespace in no Team.
  const api::Team* Find(std::string_view ns) const;
  // The namespace and the others of its team.
  std::span<const std::string> NamespacesWith(const std::string& ns) const;
  // The same for all of a team's namespaces, and for no two teams.
  const std::string& KeyOf(const std::string& ns) const { return NamespacesWith(ns).front(); }
  bool IsExhausted(std::string_view ns) const;

  // Of the namespace's team. It is quick, and leaves out `spent` and `share`.
  TeamUse StandingOf(const std::string& ns) const;
  // Every Team, and then every other namespace that has used anything.
  std::vector<TeamUse> All() const;

 private:
  const Member* MemberFor(std::string_view ns) const;
  TeamUse StandingOf(const api::Team* team, std::span<const std::string> namespaces) const;
  api::Spending SpentBy(const api::Team* team, std::span<const std::string> namespaces) const;
  void AssignNamespaces();

  Usage usage_;
  Members members_;
  std::map<std::string, std::string, std::less<>> team_of_;  // By namespace.
  std::set<std::string> exhausted_;
  std::optional<Time> next_period_;
  std::optional<Time> next_change_;
};

// What the Team should say of itself.
api::TeamStatus StatusOf(const TeamUse& use, const Teams& teams);

}  // namespace shunter::placement
