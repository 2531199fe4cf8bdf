#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api_server.h"
#include "faults/fault.h"

namespace shunter::faults {

// Counts the operator's writes over all its lives, and makes a run's one fault happen.
class Saboteur {
 public:
  Saboteur(Timeline& timeline, const ApiServer& server, std::optional<Fault> fault, std::function<void()> kill_operator)
      : timeline_(timeline), server_(server), fault_(std::move(fault)), kill_operator_(std::move(kill_operator)) {}

  // Earlier writes are neither counted nor disturbed.
  void Begin() { begun_ = true; }
  // Later ones are counted, and not disturbed.
  void End() { end_ = writes_.size(); }

  // Every write goes through here. `apply` delivers it.
  kube::Response Write(const std::function<kube::Response()>& apply);

  // When a watch may show the change.
  Instant WhenShown(const ApiServer::Change& change);
  // Call it for each event that a watch is about to show. It may give kWatchCut or kWatchGone.
  std::optional<Kind> OnEvent(const ApiServer::Change& change);

  size_t writes() const { return writes_.size(); }
  // Whether the fault has happened.
  bool struck() const { return struck_; }
  // After a clean run: every fault that would happen. A watch that shows nothing more cannot lag or be cut.
  std::vector<Fault> PossibleFaults() const;

 private:
  bool IsArmedFor(const ApiServer::Change& change) const;

  Timeline& timeline_;
  const ApiServer& server_;
  const std::optional<Fault> fault_;
  const std::function<void()> kill_operator_;
  bool begun_ = false;
  std::optional<size_t> end_;
  bool struck_ = false;
  std::vector<int64_t> writes_;                // The server's version before each.
  std::map<std::string, int64_t> last_event_;  // By watch: the last version that it showed.
  Duration lag_{};
  std::optional<Instant> lag_began_;  // With the first change after the write.
};

}  // namespace shunter::faults
