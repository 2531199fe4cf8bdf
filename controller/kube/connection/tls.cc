#include "kube/connection/tls.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <mutex>
#include <utility>
#include <vector>

#include "kube/connection/environment.h"
#include "kube/connection/url.h"

namespace shunter::kube {
namespace {

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_STORE* store) const { X509_STORE_free(store); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
};
template <typename T>
using Owned = std::unique_ptr<T, Free>;

// Without this, OpenSSL would ask the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Owned<BIO> Input(const std::string& text) {
  return Owned<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

std::vector<Owned<X509>> ReadCertificates(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const auto input = Input(pem);
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(certificate);
  }
  return certificates;
}

struct Keys {
  std::vector<Owned<X509>> roots;
  std::vector<Owned<X509>> chain;  // The client's own certificate first.
  Owned<EVP_PKEY> key;
};

Result<Keys> ReadKeys(const TlsMaterial& material) {
  Keys keys{.roots = ReadCertificates(material.ca),
            .chain = ReadCertificates(material.certificate),
            .key = Owned<EVP_PKEY>(PEM_read_bio_PrivateKey(Input(material.key).get(), nullptr, NoPassword, nullptr))};
  const bool fits = !keys.chain.empty() && keys.key && X509_check_private_key(keys.chain[0].get(), keys.key.get()) == 1;
  ERR_clear_error();
  if (!material.ca.empty() && keys.roots.empty()) return Error("the certificate authority holds no PEM certificate");
  if (material.certificate.empty() && material.key.empty()) return keys;
  if (keys.chain.empty()) return Error("the client certificate is missing or not PEM");
  if (!keys.key) return Error("the client key is missing, encrypted or not PEM");
  if (!fits) return Error("the client key does not belong to the client certificate");
  return keys;
}

Owned<X509_STORE> NewStore(const std::vector<Owned<X509>>& roots) {
  Owned<X509_STORE> store(X509_STORE_new());
  for (const auto& root : roots) X509_STORE_add_cert(store.get(), root.get());
  if (roots.empty()) {
    X509_STORE_load_file(store.get(), SystemRootsFile().c_str());
    X509_STORE_set_default_paths(store.get());
    ERR_clear_error();
  }
  return store;
}

bool IsAboutCertificate(unsigned alert) {
  return (alert >= SSL_AD_BAD_CERTIFICATE && alert <= SSL_AD_CERTIFICATE_UNKNOWN) || alert == SSL_AD_UNKNOWN_CA ||
         alert == SSL_AD_CERTIFICATE_REQUIRED;
}

class OpenSslPolicy final : public TlsPolicy {
 public:
  OpenSslPolicy(Keys keys, std::string server_name)
      : keys_(std::move(keys)), store_(NewStore(keys_.roots)), server_name_(std::move(server_name)) {}

  void Apply(SSL_CTX* context) override {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set1_cert_store(context, store_.get());
    SSL_CTX_set_cert_verify_callback(context, Verify, this);
    SSL_CTX_set_ex_data(context, Slot(), this);
    SSL_CTX_set_info_callback(context, OnProgress);
    if (keys_.chain.empty()) return;
    SSL_CTX_use_certificate(context, keys_.chain[0].get());
    SSL_CTX_use_PrivateKey(context, keys_.key.get());
    for (size_t i = 1; i < keys_.chain.size(); ++i) SSL_CTX_add1_chain_cert(context, keys_.chain[i].get());
  }

  std::optional<Refusal> RefusalSince(Instant time) const override {
    const std::lock_guard lock(mutex_);
    return refused_at_ >= time ? refusal_ : std::nullopt;
  }

 private:
  static int Slot() {
    static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
    return slot;
  }

  // Replaces the HTTP library's check, which takes the name from the Host header and accepts a matching subject.
  static int Verify(X509_STORE_CTX* check, void* policy) {
    auto& self = *static_cast<OpenSslPolicy*>(policy);
    X509_VERIFY_PARAM* rules = X509_STORE_CTX_get0_param(check);
    // As for kubectl, the configured CA need not be self-signed.
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    X509_VERIFY_PARAM_set_hostflags(rules, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    const std::string& name = self.server_name_;
    const int named = IsIpAddress(name) ? X509_VERIFY_PARAM_set1_ip_asc(rules, name.c_str())
                                        : X509_VERIFY_PARAM_set1_host(rules, name.c_str(), name.size());
    X509_STORE_CTX_set_verify_cb(check, [](int verdict, X509_STORE_CTX* /*check*/) { return verdict; });
    if (named == 1 && X509_verify_cert(check) == 1) return 1;
    self.Note({.message = fmt::format("the server's certificate is not trusted for {}: {}", name,
                                      X509_verify_cert_error_string(X509_STORE_CTX_get_error(check)))});
    return 0;
  }

  static void OnProgress(const SSL* ssl, int where, int alert) {
    auto& self = *static_cast<OpenSslPolicy*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), Slot()));
    if (where == SSL_CB_HANDSHAKE_START && !IsIpAddress(self.server_name_)) {
      // No earlier hook sees every connection.
      SSL_set_tlsext_host_name(const_cast<SSL*>(ssl), self.server_name_.c_str());
    }
    if (where == SSL_CB_READ_ALERT && IsAboutCertificate(static_cast<unsigned>(alert) & 0xFFU)) {
      self.Note({.message = "the server wants a client certificate that it trusts", .by_server = true});
    }
  }

  void Note(Refusal refusal) {
    const std::lock_guard lock(mutex_);
    refusal_ = std::move(refusal);
    refused_at_ = Clock::now();
  }

  const Keys keys_;
  const Owned<X509_STORE> store_;
  const std::string server_name_;

  mutable std::mutex mutex_;  // Guards the rest.
  std::optional<Refusal> refusal_;
  Instant refused_at_;
};

}  // namespace

Result<void> CheckTlsMaterial(const TlsMaterial& material) {
  if (const auto keys = ReadKeys(material); !keys) return Error(keys.error());
  return {};
}

Result<std::shared_ptr<TlsPolicy>> TlsPolicy::Create(const TlsMaterial& material, const std::string& server_name) {
  auto keys = ReadKeys(material);
  if (!keys) return Error(keys.error());
  return std::make_shared<OpenSslPolicy>(*std::move(keys), server_name);
}

}  // namespace shunter::kube
