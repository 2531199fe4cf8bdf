#include "kube/connection/connection.h"

#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "base/digest.h"
#include "kube/connection/credentials.h"
#include "kube/connection/environment.h"
#include "kube/connection/url.h"
#include "kube/json.h"
#include "yaml/yaml.h"

namespace shunter::kube {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// A cluster, a user or a context.
struct Entry {
  std::string label;  // As errors name it.
  fs::path file;
  json fields;

  std::string Text(std::string_view key) const { return std::string(TextMember(fields, key)); }
  std::string Path(std::string_view path) const { return (fs::absolute(file).parent_path() / path).string(); }
  std::unexpected<std::string> Fault(std::string_view cause) const {
    return Error(fmt::format("kubeconfig {}: {}: {}", file.string(), label, cause));
  }
};
using Entries = std::map<std::string, Entry>;

struct Merged {
  std::string files;
  std::string current_context;
  std::map<std::string, Entries> by_kind;
};

Result<void> MergeFile(const fs::path& file, Merged& merged) {
  const auto text = ReadFile(file);
  if (!text) return Error("kubeconfig: " + text.error());
  merged.files += (merged.files.empty() ? "" : ":") + file.string();
  const auto documents = yaml::ReadDocuments(*text);
  if (!documents) return Error(fmt::format("kubeconfig {}: {}", file.string(), documents.error()));
  if (documents->empty()) return {};
  const json& config = documents->front().value();
  if (!config.is_object() || (config.contains("kind") && TextMember(config, "kind") != "Config")) {
    return Error(fmt::format("kubeconfig {}: the file holds something other than a Config", file.string()));
  }
  if (merged.current_context.empty()) merged.current_context = TextMember(config, "current-context");
  for (const std::string kind : {"cluster", "user", "context"}) {
    const json& list = Member(config, kind + "s");
    if (!list.is_array() && !list.is_null()) {
      return Error(fmt::format("kubeconfig {}: {}s must be a list", file.string(), kind));
    }
    for (const json& item : list) {
      const std::string name(TextMember(item, "name"));
      merged.by_kind[kind].try_emplace(
          name, Entry{.label = fmt::format("{} \"{}\"", kind, name), .file = file, .fields = Member(item, kind)});
    }
  }
  return {};
}

Result<Entry> Find(Merged& merged, const std::string& kind, const std::string& name) {
  const Entries& entries = merged.by_kind[kind];
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  return Error(fmt::format("kubeconfig {}: there is no {} \"{}\" (it has: {})", merged.files, kind, name,
                           entries.empty() ? "none" : fmt::to_string(fmt::join(std::views::keys(entries), ", "))));
}

// The field `key` names a file, and `key`-data overrides it.
Result<Secret> ReadPem(const Entry& entry, const std::string& key) {
  if (const std::string data = entry.Text(key + "-data"); !data.empty()) {
    const auto text = DecodeBase64(data);
    if (!text) return entry.Fault(key + "-data is not base64");
    return Secret{.text = *text};
  }
  return entry.Text(key).empty() ? Secret{} : Secret{.file = entry.Path(entry.Text(key))};
}

json ClusterInfo(const Entry& cluster, const Secret& ca) {
  json info = json::object();
  for (const char* key : {"server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url"}) {
    if (cluster.fields.contains(key)) info[key] = Member(cluster.fields, key);
  }
  if (ca.given()) {
    const std::string pem = ca.file.empty() ? ca.text : ReadFile(ca.file).value_or("");
    info["certificate-authority-data"] = EncodeBase64(pem);
  }
  for (const json& extension : Member(cluster.fields, "extensions")) {
    if (TextMember(extension, "name") == "client.authentication.k8s.io/exec") {
      info["config"] = Member(extension, "extension");
    }
  }
  return info;
}

Result<ExecPlugin> ReadPlugin(const Entry& user, const Entry& cluster, const Secret& ca) {
  const json& exec = Member(user.fields, "exec");
  ExecPlugin plugin{.api_version = std::string(TextMember(exec, "apiVersion")),
                    .command = std::string(TextMember(exec, "command")),
                    .install_hint = std::string(TextMember(exec, "installHint"))};
  if (plugin.command.empty()) return user.Fault("exec needs a command");
  if (plugin.command.contains('/')) plugin.command = user.Path(plugin.command);
  if (plugin.api_version != "client.authentication.k8s.io/v1" &&
      plugin.api_version != "client.authentication.k8s.io/v1beta1") {
    return user.Fault("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
  }
  if (TextMember(exec, "interactiveMode") == "Always") {
    return user.Fault("a plugin that always needs a terminal is not supported");
  }
  for (const json& argument : Member(exec, "args")) {
    if (!argument.is_string()) return user.Fault("exec.args must be strings; put numbers in quotes");
    plugin.args.push_back(argument.get<std::string>());
  }
  for (const json& variable : Member(exec, "env")) {
    if (!Member(variable, "value").is_string()) return user.Fault("each of exec.env needs a string as its value");
    plugin.env[std::string(TextMember(variable, "name"))] = TextMember(variable, "value");
  }
  json info = {{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", {{"interactive", false}}}};
  if (Member(exec, "provideClusterInfo") == true) info["spec"]["cluster"] = ClusterInfo(cluster, ca);
  plugin.env["KUBERNETES_EXEC_INFO"] = DumpJson(info);
  return plugin;
}

Result<std::shared_ptr<Credentials>> ReadUser(const Entry& user, const Entry& cluster, const Secret& ca) {
  // Ignoring one of these would act as someone other than the user meant.
  for (const char* key : {"auth-provider", "username", "as-uid", "as-groups", "as-user-extra"}) {
    if (!Member(user.fields, key).empty()) {
      return user.Fault(fmt::format("{} is not supported; use a token, a certificate or an exec plugin", key));
    }
  }
  const auto certificate = ReadPem(user, "client-certificate");
  if (!certificate) return Error(certificate.error());
  const auto key = ReadPem(user, "client-key");
  if (!key) return Error(key.error());
  CredentialSource source{.ca = ca, .certificate = *certificate, .key = *key, .token = {.text = user.Text("token")}};
  if (const std::string file = user.Text("tokenFile"); !file.empty()) source.token.file = user.Path(file);
  if (!Member(user.fields, "exec").is_null()) {
    auto plugin = ReadPlugin(user, cluster, ca);
    if (!plugin) return Error(plugin.error());
    source.plugin = *std::move(plugin);
  }
  auto credentials = Credentials::Create(std::move(source));
  if (!credentials) return user.Fault(credentials.error());
  return credentials;
}

Result<Connection> Connect(const Entry& context, const Entry& cluster, const Entry& user) {
  Connection connection{.server = cluster.Text("server"),
                        .tls_server_name = cluster.Text("tls-server-name"),
                        .insecure_skip_tls_verify = Member(cluster.fields, "insecure-skip-tls-verify") == true,
                        .proxy_url = cluster.Text("proxy-url"),
                        .impersonate = user.Text("as")};
  connection.default_namespace = context.Text("namespace");
  if (connection.server.empty()) return cluster.Fault("server is missing");
  if (const auto url = ParseUrl(connection.server, "https"); !url) return cluster.Fault("server " + url.error());
  if (!connection.proxy_url.empty()) {
    if (const auto url = ParseProxyUrl(connection.proxy_url); !url) return cluster.Fault("proxy-url " + url.error());
  }

  const auto ca = ReadPem(cluster, "certificate-authority");
  if (!ca) return Error(ca.error());
  if (ca->given() && connection.insecure_skip_tls_verify) {
    return cluster.Fault("set a certificate authority or insecure-skip-tls-verify, not both");
  }
  // Checked alone first, so that a bad CA is not blamed on the user.
  if (const auto trust = Credentials::Create({.ca = *ca}); !trust) return cluster.Fault(trust.error());
  auto credentials = ReadUser(user, cluster, *ca);
  if (!credentials) return Error(credentials.error());
  connection.credentials = *std::move(credentials);
  return connection;
}

}  // namespace

Result<Connection> ReadKubeconfig(const std::vector<fs::path>& files, const std::string& context_name) {
  Merged merged;
  for (const fs::path& file : files) {
    if (const auto read = MergeFile(file, merged); !read) return Error(read.error());
  }
  const std::string name = context_name.empty() ? merged.current_context : context_name;
  if (name.empty())
    return Error(fmt::format("kubeconfig {}: current-context is not set; pass --context", merged.files));
  const auto context = Find(merged, "context", name);
  if (!context) return Error(context.error());
  const auto cluster = Find(merged, "cluster", context->Text("cluster"));
  if (!cluster) return Error(cluster.error());
  const auto user = context->Text("user").empty() ? Entry{} : Find(merged, "user", context->Text("user"));
  if (!user) return Error(user.error());
  return Connect(*context, *cluster, *user);
}

}  // namespace shunter::kube
