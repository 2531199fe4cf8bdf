// A job with no plan.
#include <fmt/core.h>

#include "base/text.h"
#include "lifecycle/pass.h"
#include "lifecycle/reasons.h"

namespace shunter::lifecycle {
namespace {

using placement::Refusal;

// While a withdrawn gang goes, or the job backs off, the reason stays what ended its last attempt.
void ExplainPause(Pass& pass, std::string_view what) {
  const auto& history = pass.status.history;
  if (history.empty() || history.back().cause == api::Cause::kSuspended) {
    pass.Explain(reason::kWaitingForCleanup, std::string(what));
  } else {
    pass.Explain(NameOf(history.back().cause), fmt::format("{}; {}", history.back().message, what));
  }
}

void ExplainVerdict(Pass& pass, const placement::Verdict& verdict) {
  const Refusal refusal = verdict.MainRefusal();
  std::string message = verdict.Summary();
  if (verdict.holds_nodes) message += ". It has waited long enough to hold nodes against later jobs";
  const auto& history = pass.status.history;
  // These follow from the last attempt, whose record has the server's or the kubelet's own words.
  if (!history.empty() &&
      (NameOf(history.back().cause) == NameOf(refusal) || history.back().cause == api::Cause::kCreateRefused))
    message += ". Last attempt: " + history.back().message;
  const bool routine = refusal == Refusal::kInsufficientCapacity || refusal == Refusal::kHoldingOut ||
                       refusal == Refusal::kReserved || refusal == Refusal::kConcurrencyLimit;
  pass.Explain(NameOf(refusal), std::move(message), routine ? Notify::kNormal : Notify::kWarning);
  if (verdict.retry_at) pass.Reached(*verdict.retry_at);
}

}  // namespace

void StepWaiting(Pass& pass, const placement::Verdict* verdict) {
  api::InternalStatus& internal = pass.internal;
  pass.status.phase = api::Phase::kQueued;
  const auto refuse = [&](const Problem& problem) { pass.Explain(problem.reason, problem.message, Notify::kWarning); };
  if (pass.blueprint() == nullptr) return refuse(pass.resolution.blueprint.error());
  if (AwaitDependencies(pass)) return;
  if (!Prepare(pass)) return;

  const int lingering =
      CountLingering(pass.roster.stale, pass.world) + CountLingering(pass.roster.predecessors, pass.world);
  if (lingering > 0 || !pass.children.creating.empty())
    return ExplainPause(pass, "waiting for the earlier workers to stop");
  if (internal.not_before && !pass.Reached(*internal.not_before)) {
    return ExplainPause(pass, "trying again at " + FormatTime(WholeSeconds(*internal.not_before)));
  }

  auto applicant = ApplicantFor(pass.job, internal, *pass.blueprint(), pass.world.surroundings, pass.now);
  if (!applicant) return refuse(applicant.error());
  if (!internal.first_queued) internal.first_queued = pass.now;
  if (!internal.waiting_since) internal.waiting_since = pass.now;
  if (verdict != nullptr && verdict->plan) return AcceptVerdict(pass, *verdict);
  pass.out.applicant = std::move(*applicant);
  if (verdict != nullptr) ExplainVerdict(pass, *verdict);
}

}  // namespace shunter::lifecycle
