#include "kube/connection/environment.h"

#include <fmt/core.h>
#include <openssl/x509.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace shunter::kube {
namespace {

constexpr const char* kRootsVariable = "SSL_CERT_FILE";
// Far above any kubeconfig or CA bundle; stops a path such as /dev/zero.
constexpr size_t kMaxFileBytes = size_t{32} << 20U;

const std::string& OriginalRootsVariable() {
  static const std::string original = Variable(kRootsVariable);
  return original;
}

std::unexpected<std::string> CannotRead(const std::filesystem::path& path, int error) {
  return Error(fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(error)));
}

}  // namespace

std::string Variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? "" : value;
}

Result<std::string> ReadFile(const std::filesystem::path& path) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return CannotRead(path, errno);
  std::string text;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    const size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) return CannotRead(path, errno);
    if (text.append(block.data(), size).size() > kMaxFileBytes) return CannotRead(path, EFBIG);
  }
  return text;
}

void HideSystemRoots() {
  OriginalRootsVariable();
  setenv(kRootsVariable, "/dev/null", /*replace=*/1);
}

std::string SystemRootsFile() {
  return OriginalRootsVariable().empty() ? X509_get_default_cert_file() : OriginalRootsVariable();
}

std::map<std::string, std::string> OriginalEnvironment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  variables.erase(kRootsVariable);
  if (!OriginalRootsVariable().empty()) variables.emplace(kRootsVariable, OriginalRootsVariable());
  return variables;
}

}  // namespace shunter::kube
