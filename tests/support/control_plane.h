#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "kube/connection/connection.h"

namespace shunter::test {

// This process's control plane, run by hack/cluster. It ends with the process, even one that is killed.
class ControlPlane {
 public:
  // Starts it on first use. Fails the test if it cannot.
  static ControlPlane& Get();
  ~ControlPlane();

  void StopApiServer();
  // Does nothing unless it was stopped. Restarts the scheduler and the controller manager too, if they run.
  void StartApiServer();
  // Drops etcd's history up to now.
  void CompactEtcd();
  // `daemon` is the name that hack/cluster gives it, such as "controller-manager".
  pid_t ProcessOf(const std::string& daemon) const;

  // An administrator's.
  std::string kubeconfig() const { return dir_ / "kubeconfig"; }
  kube::Connection Connect() const;
  // The path of "kubectl" or "promtool".
  std::string Program(const std::string& name) const { return dir_ / "bin" / name; }
  // Removed when the process ends.
  const std::filesystem::path& dir() const { return dir_; }
  // Writes a new file there, and returns its path.
  std::string WriteFile(const std::string& text);

 private:
  ControlPlane();

  const std::filesystem::path dir_;
  bool api_server_stopped_ = false;
  int files_written_ = 0;
};

}  // namespace shunter::test
