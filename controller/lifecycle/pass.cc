#include "lifecycle/pass.h"

#include "base/text.h"
#include "lifecycle/agents.h"
#include "lifecycle/failure/recovery.h"
#include "lifecycle/start/gates.h"

namespace shunter::lifecycle {
namespace {

constexpr size_t kMaxMessage = 4096;

JobPods PodsOf(std::span<const WorkerPtr> workers, const api::TrainJob& job, const Children& children, Time now) {
  return Inspected(SeenThroughAgents(SortWorkers(job.meta.uid, job.status, workers), job.status), children, now);
}

}  // namespace

Pass::Pass(const api::TrainJob& job, const Resolution& resolution, const Children& children, const World& world)
    : job(job),
      resolution(resolution),
      children(children),
      world(world),
      now(world.now),
      pods(PodsOf(children.workers, job, children, now)),
      departed(PodsOf(children.departed, job, children, now)),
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

api::Gang& Pass::gang() {
  if (internal.Is<api::Starting>()) return As<api::Starting>().gang;
  return internal.Is<api::Running>() ? As<api::Running>().gang : As<api::Stopping>().gang;
}

bool Pass::Reached(Time time) {
  if (time > now) KeepEarliest(out.wake_at, time);
  return time <= now;
}

void Pass::Follow(const api::Worker& worker) {
  for (const auto& time : {LossTime(worker, world), LastPhaseDue(worker, world)}) {
    if (time) Reached(*time);
  }
}

bool Pass::IsOfOwnTeam(const placement::Allocation& other) const {
  return std::ranges::count(world.cache.teams().NamespacesWith(job.meta.ns), other.ns()) > 0;
}

api::PlannedNode Pass::NodeOf(int rank) const {
  return rank < pods.seats ? internal.gang().nodes[static_cast<size_t>(rank)] : std::nullopt;
}

std::optional<int> Pass::PlacedChoice() const {
  return LayoutOf(*this) ? FindChoice(*blueprint(), internal.gang().choice_key) : std::nullopt;
}

}  // namespace shunter::lifecycle
