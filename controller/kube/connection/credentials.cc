#include "kube/connection/credentials.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "kube/connection/environment.h"

namespace shunter::kube {
namespace {

constexpr Seconds kRereadAfter{60};
// Leaves time for a request to reach the server, and for clocks that differ a little.
constexpr Seconds kExpiryMargin{10};

Result<std::string> Read(const Secret& secret) {
  if (secret.file.empty()) return secret.text;
  auto text = ReadFile(secret.file);
  if (text && Trim(*text).empty()) return Error(secret.file + " is empty");
  return text;
}

Result<TlsMaterial> ReadTls(const CredentialSource& source) {
  const auto ca = Read(source.ca);
  if (!ca) return Error(ca.error());
  const auto certificate = Read(source.certificate);
  if (!certificate) return Error(certificate.error());
  const auto key = Read(source.key);
  if (!key) return Error(key.error());
  TlsMaterial material{.ca = *ca, .certificate = *certificate, .key = *key};
  if (const auto usable = CheckTlsMaterial(material); !usable) return Error(usable.error());
  return material;
}

Instant ExpiryOf(const ExecCredential& credential, Instant now) {
  if (!credential.expiry) return Instant::max();
  const Duration left = *credential.expiry - WallTime();
  // The upper bound keeps a date centuries away from overflowing the clock.
  const auto bounded = std::clamp<Duration>(left, Duration::zero(), std::chrono::days(365));
  return now + bounded - std::min<Duration>(kExpiryMargin, bounded / 2);
}

}  // namespace

Result<std::shared_ptr<Credentials>> Credentials::Create(CredentialSource source) {
  if (source.token.given() || source.certificate.given()) source.plugin.reset();
  const auto tls = ReadTls(source);
  if (!tls) return Error(tls.error());
  const auto token = Read(source.token);
  if (!token) return Error(token.error());
  return std::shared_ptr<Credentials>(
      new Credentials(std::move(source), {.tls = *tls, .token = std::string(Trim(*token))}));
}

Credentials::Credentials(CredentialSource source, Credential first)
    : source_(std::move(source)), from_files_(std::move(first)) {}

Result<Credentials::Ptr> Credentials::Get(Instant now, Instant deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!refreshed_.wait_until(lock, stop, deadline, [this] { return !refreshing_; })) {
    return Error("the credential plugin did not finish in time");
  }
  if (current_ && now < fresh_until_) return current_;

  const bool rejected = !current_;
  refreshing_ = true;
  lock.unlock();
  auto credential = Refresh(now, deadline, stop, rejected);
  lock.lock();
  refreshing_ = false;
  refreshed_.notify_all();
  if (!credential) return Error(credential.error());
  current_ = std::make_shared<const Credential>(*std::move(credential));
  fresh_until_ = std::min(now + kRereadAfter, source_.plugin ? plugin_expiry_ : Instant::max());
  return current_;
}

void Credentials::Reject(const Ptr& credential) {
  const std::lock_guard lock(mutex_);
  if (current_ == credential) current_ = nullptr;
}

Result<Credential> Credentials::Refresh(Instant now, Instant deadline, const std::stop_token& stop, bool rejected) {
  if (auto tls = ReadTls(source_)) from_files_.tls = *std::move(tls);
  if (const auto token = Read(source_.token)) from_files_.token = Trim(*token);
  if (!source_.plugin) return from_files_;

  if (rejected || now >= plugin_expiry_) {
    auto answer = RunExecPlugin(*source_.plugin, deadline, stop);
    if (!answer) return Error(answer.error());
    from_plugin_ = *std::move(answer);
    plugin_expiry_ = ExpiryOf(from_plugin_, now);
  }
  return Credential{.tls = {.ca = from_files_.tls.ca, .certificate = from_plugin_.certificate, .key = from_plugin_.key},
                    .token = from_plugin_.token};
}

}  // namespace shunter::kube
