#include "kube/connection/exec_plugin.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "kube/json.h"
#include "kube/subprocess.h"

namespace shunter::kube {
namespace {

Result<ExecCredential> ReadCredential(std::string_view output, const std::string& api_version) {
  const auto reply = ParseJson(output);
  if (!reply || TextMember(*reply, "kind") != "ExecCredential") return Error("did not print an ExecCredential");
  if (TextMember(*reply, "apiVersion") != api_version) {
    return Error(fmt::format("did not answer in {}, which the kubeconfig asks for", api_version));
  }
  const nlohmann::json& status = Member(*reply, "status");
  const std::string_view expiry = TextMember(status, "expirationTimestamp");
  ExecCredential credential{.token = std::string(Trim(TextMember(status, "token"))),
                            .certificate = std::string(TextMember(status, "clientCertificateData")),
                            .key = std::string(TextMember(status, "clientKeyData")),
                            .expiry = ParseTime(expiry)};
  if (!expiry.empty() && !credential.expiry) return Error("gave an expirationTimestamp that is not a time");
  if (credential.certificate.empty() != credential.key.empty())
    return Error("gave only one of a certificate and its key");
  if (credential.token.empty() && credential.certificate.empty()) {
    return Error("gave neither a token nor a certificate with its key");
  }
  return credential;
}

}  // namespace

Result<ExecCredential> RunExecPlugin(const ExecPlugin& plugin, Instant deadline, const std::stop_token& stop) {
  const auto output = OutputOf({plugin.command, plugin.args, plugin.env, plugin.install_hint}, deadline, stop);
  auto credential = output ? ReadCredential(*output, plugin.api_version) : Error(output.error());
  if (!credential) return Error(fmt::format("the credential plugin {} {}", plugin.command, credential.error()));
  return credential;
}

}  // namespace shunter::kube
