#include "saboteur.h"

#include <utility>

namespace shunter::faults {

kube::Response Saboteur::Write(const std::function<kube::Response()>& apply) {
  if (!begun_) return apply();
  writes_.push_back(std::ssize(server_.changes()));
  if (!fault_ || end_ || fault_->write != std::ssize(writes_) - 1) return apply();
  timeline_.Trace([&] { return "FAULT " + Format(*fault_); });
  if (HitsAWatch(fault_->kind)) {
    // The longer one outlasts the operator's timeout for a pod that its watch does not show.
    lag_ = timeline_.BriefOrLong(Seconds(2), Seconds(40));
    return apply();
  }
  struck_ = true;
  if (fault_->kind == Kind::kConflict) return Refusal(409, "Conflict");
  if (fault_->kind == Kind::kServerError) return Refusal(500, "InternalError");
  if (fault_->kind == Kind::kThrottled) {
    kube::Response refusal = Refusal(429, "TooManyRequests");
    refusal.retry_after = Seconds(1);
    return refusal;
  }
  if (fault_->kind != Kind::kKillBefore) apply();
  if (fault_->kind == Kind::kLostReply) {
    timeline_.RunFor(timeline_.BriefOrLong(Seconds(0), Seconds(10)));
  } else {
    kill_operator_();
  }
  return kube::NoAnswer(kube::Failure::kBroken, "the connection broke");
}

bool Saboteur::IsArmedFor(const ApiServer::Change& change) const {
  return fault_ && fault_->watch == change.plural && fault_->write < std::ssize(writes_) &&
         change.version > writes_[fault_->write];
}

Instant Saboteur::WhenShown(const ApiServer::Change& change) {
  const Instant made = change.time;
  if (!IsArmedFor(change) || fault_->kind != Kind::kWatchLags) return made;
  if (!lag_began_) lag_began_ = made;
  return made < *lag_began_ + lag_ ? made + lag_ : made;
}

std::optional<Kind> Saboteur::OnEvent(const ApiServer::Change& change) {
  last_event_[change.plural] = change.version;
  if (!IsArmedFor(change) || std::exchange(struck_, true) || fault_->kind == Kind::kWatchLags) return std::nullopt;
  return fault_->kind;
}

std::vector<Fault> Saboteur::PossibleFaults() const {
  std::vector<std::string> watches;
  watches.reserve(last_event_.size());
  for (const auto& [watch, version] : last_event_) watches.push_back(watch);
  std::vector<Fault> faults = EveryFault(static_cast<int>(end_.value_or(writes_.size())), watches);
  std::erase_if(faults, [&](const Fault& fault) {
    return HitsAWatch(fault.kind) && last_event_.at(fault.watch) <= writes_[fault.write];
  });
  return faults;
}

}  // namespace shunter::faults
