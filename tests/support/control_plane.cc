#include "support/control_plane.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "support/process.h"
#include "support/wait.h"

namespace shunter::test {
namespace {

constexpr const char* kScript = SHUNTER_SOURCE_DIR "/hack/cluster";

std::filesystem::path MakeFolder() {
  std::string path = std::filesystem::temp_directory_path() / "shunter-test.XXXXXX";
  if (mkdtemp(path.data()) == nullptr) Fail("cannot make " + path);
  return path;
}

void RunScript(const std::vector<std::string>& command) {
  const Output output = RunCommand(command);
  if (output.code != 0) Fail("hack/cluster " + command[1] + " failed:\n" + output.err);
}

}  // namespace

ControlPlane& ControlPlane::Get() {
  static ControlPlane instance;
  return instance;
}

ControlPlane::ControlPlane() : dir_(MakeFolder()) {
  std::signal(SIGPIPE, SIG_IGN);
  RunScript({kScript, "up", dir_, "--owner", std::to_string(getpid())});
}

ControlPlane::~ControlPlane() {
  if (RunCommand({kScript, "down", dir_}).code == 0) std::filesystem::remove_all(dir_);
}

void ControlPlane::StopApiServer() {
  api_server_stopped_ = true;
  RunScript({kScript, "stop-apiserver", dir_});
}

void ControlPlane::StartApiServer() {
  if (api_server_stopped_) RunScript({kScript, "start-apiserver", dir_});
  api_server_stopped_ = false;
}

void ControlPlane::CompactEtcd() { RunScript({kScript, "compact", dir_}); }

pid_t ControlPlane::ProcessOf(const std::string& daemon) const {
  pid_t process = 0;
  std::ifstream(dir_ / (daemon + ".pid")) >> process;
  if (process <= 0) Fail("the cluster runs no " + daemon);
  return process;
}

kube::Connection ControlPlane::Connect() const {
  Result<kube::Connection> connection = kube::LoadConnection({.kubeconfig = kubeconfig()});
  if (!connection) Fail(connection.error());
  return *connection;
}

std::string ControlPlane::WriteFile(const std::string& text) {
  std::string path = dir_ / ("file-" + std::to_string(++files_written_) + ".yaml");
  if (!(std::ofstream(path) << text << std::flush)) Fail("cannot write " + path);
  return path;
}

}  // namespace shunter::test
