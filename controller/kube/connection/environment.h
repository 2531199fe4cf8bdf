#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "base/result.h"

namespace shunter::kube {

// Empty if unset.
std::string Variable(const std::string& name);

// An error names the file and the cause.
Result<std::string> ReadFile(const std::filesystem::path& path);

// cpprestsdk loads the system's CA bundle for every connection, at about 40 ms each, before we can replace it. This
// points SSL_CERT_FILE at an empty file. It must not run while another thread reads the environment.
void HideSystemRoots();

// The bundle that OpenSSL would load were it not hidden.
std::string SystemRootsFile();

// The environment as it was before the roots were hidden, for child processes.
std::map<std::string, std::string> OriginalEnvironment();

}  // namespace shunter::kube
