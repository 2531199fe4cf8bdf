#include "proxy/invariant_watch.h"

#include "support/control_plane.h"
#include "support/wait.h"

namespace shunter::test {

InvariantWatch::InvariantWatch(Api& api)
    : watch_(ControlPlane::Get().Connect(), [this](const auto& old, const auto& now, const auto& /*final_state*/) {
        invariants_.SeePod((now ? now : old)->object, /*gone=*/!now);
      }) {
  for (const Value& node : api.List("Node", "")) invariants_.SeeNode(node);
  watch_.Start();
  Eventually([this] {
    bool synced = false;
    watch_.Run([&] { synced = watch_.pods().synced(); });
    return synced;
  });
}

std::vector<std::string> InvariantWatch::Breaches() {
  std::vector<std::string> breaches;
  watch_.Run([&] { breaches = invariants_.breaches(); });
  return breaches;
}

}  // namespace shunter::test
