#include "api/internal_status.h"

namespace shunter::api {

const Gang& InternalStatus::gang() const {
  static const Gang kNone;
  const auto gang_of = [](const auto& one) -> const Gang& {
    if constexpr (requires { one.gang; }) return one.gang;
    return kNone;
  };
  return std::visit(gang_of, state);
}

std::optional<Attempt> InternalStatus::attempt() const {
  if (Is<Starting>()) return std::get<Starting>(state).attempt;
  return Is<Running>() ? std::optional(std::get<Running>(state).attempt) : std::nullopt;
}

const std::vector<Victim>& InternalStatus::victims() const {
  static const std::vector<Victim> kNone;
  return Is<Starting>() ? std::get<Starting>(state).victims : kNone;
}

std::optional<int> InternalStatus::GenerationOf(PodId pod) const {
  if (!pod.step) return gang().GenerationOf(pod.rank);
  return steps.generations.contains(pod.rank) ? std::optional(steps.generations.at(pod.rank)) : std::nullopt;
}

}  // namespace shunter::api
