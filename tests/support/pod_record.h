#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/pod_watch.h"
#include "support/api.h"

namespace shunter::test {

struct PodEvent {
  bool created = false;  // Else it is gone.
  sim::Pod pod;          // As it was first seen, or last.
};

// Every creation and removal of a pod, in the server's order. Its readers first catch up with the server.
class PodRecord {
 public:
  PodRecord(const kube::Connection& connection, Api& api);

  std::vector<PodEvent> Events();
  // One line for each time that a pod appeared while another of its job and rank was live. Forgets them.
  std::vector<std::string> TakeSharedRanks();

 private:
  void CatchUp();
  void OnCreated(const sim::Pod& pod);
  void OnGone(const sim::Pod& pod);

  Api& api_;
  int markers_made_ = 0;

  // The watch thread's.
  int markers_seen_ = 0;
  std::vector<PodEvent> events_;
  std::map<std::string, std::vector<std::string>> uids_by_rank_;
  std::vector<std::string> shared_ranks_;

  sim::PodWatch watch_;  // Last, so that its thread ends first.
};

}  // namespace shunter::test
