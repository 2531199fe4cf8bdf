#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/result.h"
#include "kube/clock.h"

struct ssl_ctx_st;

namespace shunter::kube {

// PEM text. Without a CA the system's roots are trusted; without a certificate none is presented.
struct TlsMaterial {
  std::string ca;
  std::string certificate;
  std::string key;

  bool operator==(const TlsMaterial&) const = default;
};

// Whether each part can be read, and the key fits the certificate.
Result<void> CheckTlsMaterial(const TlsMaterial& material);

// Sets up client connections so that they trust only the given CA, and only for `server_name`, a DNS name or an IP
// address that must be among the certificate's alternative names. Thread-safe; must outlive those connections.
class TlsPolicy {
 public:
  struct Refusal {
    std::string message;
    bool by_server = false;  // In TLS 1.3 this comes after the client's handshake has ended.
  };

  static Result<std::shared_ptr<TlsPolicy>> Create(const TlsMaterial& material, const std::string& server_name);
  virtual ~TlsPolicy() = default;

  virtual void Apply(ssl_ctx_st* context) = 0;

  // Why a certificate was refused, if one was since `time`. The HTTP library reports no cause.
  virtual std::optional<Refusal> RefusalSince(Instant time) const = 0;
};

}  // namespace shunter::kube
