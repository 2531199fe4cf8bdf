#include "lifecycle/pass.h"

#include "base/text.h"
#include "lifecycle/agents.h"
#include "lifecycle/gates.h"

namespace shunter::lifecycle {
namespace {

constexpr size_t kMaxMessage = 4096;

}  // namespace

Pass::Pass(const api::TrainJob& job, const Resolution& resolution, const Children& children, const World& world)
    : job(job),
      resolution(resolution),
      children(children),
      world(world),
      now(world.now),
      roster(SeenThroughAgents(SortWorkers(job.meta.uid, job.status, children.workers), job.status)),
      departed(SeenThroughAgents(SortWorkers(job.meta.uid, job.status, children.departed), job.status)),
      out{.status = job.status} {}

void Pass::Explain(std::string_view reason, std::string message, Notify notify) {
  status.reason = reason;
  message.resize(Head(message, kMaxMessage).size());
  status.message = std::move(message);
  reason_notify = notify;
}

void Pass::Announce(Notify notify, std::string_view reason, std::string message) {
  out.events.push_back({notify == Notify::kWarning, std::string(reason), std::move(message)});
}

bool Pass::Reached(Time time) {
  if (time > now) KeepEarliest(out.wake_at, time);
  return time <= now;
}

void Pass::Follow(const api::Worker& worker) {
  for (const auto& time : {LossTime(worker.node, world), LastPhaseDue(worker, world)}) {
    if (time) Reached(*time);
  }
}

std::optional<int> Pass::PlacedChoice() const {
  return LayoutOf(*this) ? FindChoice(*blueprint(), internal.choice_key) : std::nullopt;
}

}  // namespace shunter::lifecycle
