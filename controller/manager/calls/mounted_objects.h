#pragma once

#include <memory>

#include "manager/calls/calls.h"

namespace shunter::manager {

// Creates the claims, the Secrets and the hostfile that a job's pods refer to. Secrets and ConfigMaps are not watched,
// so each attempt makes sure of them anew. What it learns goes into the job's state.
class MountedObjects {
 public:
  explicit MountedObjects(Calls& calls) : calls_(calls) {}

  void Create(const JobHandle& job, const lifecycle::MountedObject& mounted);

 private:
  struct Task;

  void Inspect(const JobHandle& job, const Task& task, const kube::Response& refused);
  void DeleteOutdated(const JobHandle& job, const Task& task, const std::string& uid);

  Calls& calls_;
};

}  // namespace shunter::manager
