#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "base/result.h"
#include "kube/clock.h"
#include "kube/connection/exec_plugin.h"
#include "kube/connection/tls.h"

namespace shunter::kube {

// A value given in place, or the file that holds it. The file wins.
struct Secret {
  std::string text;
  std::string file;

  bool given() const { return !text.empty() || !file.empty(); }
};

struct CredentialSource {
  Secret ca;
  Secret certificate;
  Secret key;
  Secret token;
  std::optional<ExecPlugin> plugin;  // Unused if there is a token or a certificate.
};

// What one request presents and trusts.
struct Credential {
  TlsMaterial tls;
  std::string token;
};

// Keeps credentials fresh. Files are read again each minute, and what they held is kept if they have become unusable.
// A plugin's answer is kept until it expires. Thread-safe.
class Credentials {
 public:
  using Ptr = std::shared_ptr<const Credential>;

  // Reads and checks the files, but runs no plugin.
  static Result<std::shared_ptr<Credentials>> Create(CredentialSource source);

  // May wait for the plugin, which runs once at a time, until `deadline` or `stop`.
  Result<Ptr> Get(Instant now, Instant deadline, const std::stop_token& stop);

  // After a 401 or a refused certificate: the next Get reads the files and runs the plugin again, unless `credential`
  // is already replaced.
  void Reject(const Ptr& credential);

 private:
  Credentials(CredentialSource source, Credential first);

  Result<Credential> Refresh(Instant now, Instant deadline, const std::stop_token& stop, bool rejected);

  const CredentialSource source_;

  // Belong to the thread that set refreshing_.
  Credential from_files_;
  ExecCredential from_plugin_;
  Instant plugin_expiry_ = Instant::min();

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable_any refreshed_;
  bool refreshing_ = false;
  Ptr current_;  // Null before the first use and after a rejection.
  Instant fresh_until_;
};

}  // namespace shunter::kube
