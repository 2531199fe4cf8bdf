#include "manager/calls/ssh_key.h"

#include <openssl/bio.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>
#include <memory>
#include <string_view>

#include "base/digest.h"

namespace shunter::manager {
namespace {

constexpr std::string_view kAlgorithm = "ecdsa-sha2-nistp521";
constexpr std::string_view kCurve = "nistp521";
constexpr size_t kPointSize = 133;  // A tag, and two coordinates of 66 bytes.

// RFC 4251's string: a length in four bytes, then the bytes. None here has more than 255.
std::string SshString(std::string_view content) {
  return std::string(3, '\0') + static_cast<char>(content.size()) + std::string(content);
}

}  // namespace

Result<SshKey> MakeSshKey() {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-521"),
                                                                EVP_PKEY_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_secmem()), BIO_free);
  std::array<unsigned char, kPointSize> point{};
  size_t point_size = 0;
  const bool made =
      key && pem &&
      PEM_write_bio_PrivateKey_traditional(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1 &&
      EVP_PKEY_get_octet_string_param(key.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point.data(), point.size(),
                                      &point_size) == 1;
  if (!made || point_size != kPointSize) return Error("OpenSSL could not make an ECDSA P-521 key");
  std::string text(BIO_ctrl_pending(pem.get()), '\0');
  BIO_read(pem.get(), text.data(), static_cast<int>(text.size()));
  // RFC 5656, section 3.1.
  const std::string blob =
      SshString(kAlgorithm) + SshString(kCurve) + SshString(std::string(point.begin(), point.end()));
  return SshKey{std::move(text), std::string(kAlgorithm) + " " + EncodeBase64(blob) + "\n"};
}

}  // namespace shunter::manager
