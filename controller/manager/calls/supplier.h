#pragma once

#include <memory>

#include "manager/calls/calls.h"

namespace shunter::manager {

// Creates the claims, the Secrets and the hostfile that a job's pods refer to. Secrets and ConfigMaps are not watched,
// so each attempt makes sure of them anew. What it learns goes into the job's state.
class Supplier {
 public:
  explicit Supplier(Calls& calls) : calls_(calls) {}

  void Supply(const JobHandle& job, const lifecycle::Support& support);

 private:
  struct Errand;

  void Inspect(const JobHandle& job, const Errand& errand, const kube::Response& refused);
  void DeleteOutdated(const JobHandle& job, const Errand& errand, const std::string& uid);

  Calls& calls_;
};

}  // namespace shunter::manager
