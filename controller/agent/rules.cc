#include "agent/rules.h"

#include <algorithm>

namespace shunter::agent {

Order Obey(const channel::Call& call, State& state) {
  // A trainer that is saving on SIGTERM keeps its whole grace period.
  if (state.stopping) return Order::kNothing;
  switch (call.verb) {
    case channel::Verb::kKill:
      if (call.attempt <= std::max(state.attempt, state.fence)) return Order::kNothing;
      state.fence = call.attempt;
      return Order::kKill;
    case channel::Verb::kStart:
      if (state.alive || call.attempt <= state.attempt || call.attempt < state.fence) return Order::kNothing;
      state = {.attempt = call.attempt, .fence = state.fence};
      return Order::kStart;
    case channel::Verb::kExit:
      return call.attempt == state.attempt && state.code ? Order::kExit : Order::kNothing;
    case channel::Verb::kStatus:
      break;
  }
  return Order::kNothing;
}

}  // namespace shunter::agent
