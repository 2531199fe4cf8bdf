// Reading a kubeconfig. No credential is asked for, so no plugin runs, and no connection is opened.
#include "kube/connection/connection.h"

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "kube/connection/url.h"
#include "targets.h"
#include "yaml/yaml.h"

namespace shunter::fuzz {
namespace {

// A folder with one file, "token", beside the kubeconfig.
class Folder {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "shunter-fuzz-XXXXXX";
    Expect(mkdtemp(name.data()) != nullptr, "a folder can be made");
    path_ = name;
    std::ofstream(path_ / "token") << "secret\n";
  }
  ~Folder() { std::filesystem::remove_all(path_); }

  Result<kube::Connection> Read(std::string_view kubeconfig) const {
    std::ofstream(path_ / "config", std::ios::binary) << kubeconfig;
    return kube::ReadKubeconfig({path_ / "config"}, "");
  }

 private:
  std::filesystem::path path_;
};

// The files that a kubeconfig names are read, and the fuzzer has no business outside its folder.
bool LeavesFolder(const nlohmann::json& value) {
  if (!value.is_structured()) return false;
  for (const char* key : {"certificate-authority", "client-certificate", "client-key", "tokenFile"}) {
    if (value.contains(key) && value[key].dump().contains('/')) return true;
  }
  return std::any_of(value.begin(), value.end(), LeavesFolder);
}

}  // namespace

void FuzzKubeconfig(std::string_view input) {
  static const Folder kFolder;
  const auto documents = yaml::ReadDocuments(input);
  const bool readable = documents && !documents->empty();
  if (readable && LeavesFolder(documents->front().value())) return;
  const auto connection = kFolder.Read(input);
  if (!connection) return Expect(connection.error().starts_with("kubeconfig"), "an error names the kubeconfig");

  const auto url = kube::ParseUrl(connection->server, "https");
  Expect(url && connection->credentials, "a connection has a server and credentials");
  const auto again = kube::ParseUrl(url->Authority(), "https");
  Expect(again && again->host == url->host && again->port == url->port, "the Host header names the same server");
  const auto from_json = kFolder.Read(documents->front().value().dump());
  Expect(from_json && from_json->server == connection->server && from_json->proxy_url == connection->proxy_url &&
             from_json->default_namespace == connection->default_namespace,
         "the same kubeconfig as JSON gives the same connection");
}

}  // namespace shunter::fuzz
