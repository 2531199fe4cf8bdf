#include "engine/fault_memory.h"

#include <algorithm>
#include <utility>

#include "api/status.h"

namespace shunter::engine {
namespace {

constexpr size_t kMaxFaultsOfNode = 16;
constexpr Seconds kFaultRetry{5};
// A repair can take longer than the memory lasts, and the risk is highest after it.
constexpr int kSpansWhileOut = 8;

void AddFault(const api::Fault& fault, api::FaultRecord& record) {
  auto& faults = record.faults;
  const auto like = std::ranges::find_if(
      faults, [&](const api::Fault& old) { return old.reason == fault.reason && old.ns == fault.ns; });
  if (like != faults.end() && like->time >= fault.time) return;
  if (like != faults.end()) faults.erase(like);
  faults.insert(std::ranges::upper_bound(faults, fault.time, {}, &api::Fault::time), fault);
  if (faults.size() > kMaxFaultsOfNode) faults.erase(faults.begin());
  if (record.back < fault.time) record.back.reset();
}

// What one namespace tells of counts only for itself, until a second agrees.
placement::Suspicion SuspicionOf(const api::FaultRecord& record, Seconds span) {
  placement::Suspicion suspicion;
  for (const api::Fault& fault : record.faults)
    suspicion[fault.ns] = (&fault == &record.faults.back() ? record.back.value_or(fault.time) : fault.time) + span;
  std::multiset<Time> ends;
  for (const auto& [ns, until] : suspicion) ends.insert(until);
  if (ends.size() > 1) suspicion[""] = std::max(suspicion[""], *std::next(ends.rbegin()));
  return suspicion;
}

}  // namespace

api::FaultRecord FaultMemory::Entry::Intended() const {
  api::FaultRecord record = stored.status;
  for (const api::Fault& fault : unsent.faults) AddFault(fault, record);
  if (!record.faults.empty() && unsent.back >= record.faults.back().time) record.back = unsent.back;
  return record;
}

void FaultMemory::TellCache(const std::string& node) {
  cache_.SetSuspicion(node, SuspicionOf(entries_.at(node).Intended(), span_));
  due_.emplace(Time(), node);
}

void FaultMemory::Apply(const Update<api::NodeFault>& update) {
  const api::ObjectMeta& meta = update.either().meta;
  api::NodeFault& stored = entries_[meta.name].stored;
  if (!update.after && stored.meta.uid == meta.uid) stored = {};
  if (update.after && api::IsNewerVersion(meta.resource_version, stored.meta.resource_version)) stored = *update.after;
  TellCache(meta.name);
}

void FaultMemory::SeeNode(const std::string& node) {
  const placement::NodeInfo* info = cache_.Find(node);
  if (span_ > Seconds() && info != nullptr && info->gpu_fault) entries_.try_emplace(node);
  if (entries_.contains(node)) due_.emplace(Time(), node);
}

void FaultMemory::Note(const std::string& node, const api::Fault& fault) {
  if (span_ == Seconds()) return;
  AddFault(fault, entries_[node].unsent);
  TellCache(node);
}

std::optional<Time> FaultMemory::Tend(const std::string& node, Time now) {
  Entry& entry = entries_.at(node);
  const placement::NodeInfo* info = cache_.Find(node);
  const bool out = info == nullptr || info->presence != placement::Presence::kPresent || !info->IsUsable();
  api::FaultRecord record = entry.Intended();
  const bool in_repair = !record.faults.empty() && !record.back;
  // No job has to be there for this one.
  if (info != nullptr && info->gpu_fault && span_ > Seconds() && !(in_repair && record.faults.back().ns.empty()))
    AddFault({WholeSeconds(now), std::string(NameOf(api::Cause::kGpuFault))}, entry.unsent);
  if (std::exchange(entry.was_out, out) && !out && in_repair) entry.unsent.back = WholeSeconds(now);
  record = entry.Intended();

  std::optional<Time> fades;
  if (!record.faults.empty())
    fades = record.back.value_or(record.faults.back().time) + span_ * (out && !record.back ? kSpansWhileOut : 1);
  if (fades <= now) record = entry.unsent = {};
  cache_.SetSuspicion(node, SuspicionOf(record, span_));
  return Store(node, std::move(record), fades, now);
}

std::optional<Time> FaultMemory::Store(const std::string& node, api::FaultRecord record, std::optional<Time> fades,
                                       Time now) {
  Entry& entry = entries_.at(node);
  if (entry.in_flight) return std::nullopt;
  if (record.faults.empty() && entry.stored.meta.resource_version.empty()) {
    entries_.erase(node);
    return std::nullopt;
  }
  if (!record.faults.empty() && record == entry.stored.status) {
    entry.unsent = {};
    return fades;
  }
  if (now < entry.not_before) return entry.not_before;
  entry.in_flight = true;
  api::NodeFault next{entry.stored.meta, std::move(record)};
  next.meta.name = node;
  commands_.emplace_back(WriteNodeFault{std::move(next)});
  return std::nullopt;
}

std::optional<Time> FaultMemory::WriteDue(Time now) {
  while (!due_.empty() && due_.begin()->first <= now) {
    const std::string node = due_.extract(due_.begin()).value().second;
    if (const auto next = entries_.contains(node) ? Tend(node, now) : std::nullopt) due_.emplace(*next, node);
  }
  return due_.empty() ? std::nullopt : std::optional(due_.begin()->first);
}

void FaultMemory::Written(const std::string& node, std::optional<api::NodeFault> stored, Time now) {
  Entry& entry = entries_.at(node);
  entry.in_flight = false;
  if (!stored) {
    entry.not_before = now + kFaultRetry;
  } else if (stored->status.faults.empty()) {
    entry.stored = {};
  } else if (api::IsNewerVersion(stored->meta.resource_version, entry.stored.meta.resource_version)) {
    entry.stored = std::move(*stored);
  }
  TellCache(node);
}

}  // namespace shunter::engine
