#include "manager/calls/ssh_key.h"

#include <openssl/bio.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "base/digest.h"

namespace shunter::manager {
namespace {

using Bytes = std::vector<unsigned char>;

constexpr std::string_view kAlgorithm = "ecdsa-sha2-nistp521";
constexpr std::string_view kCurve = "nistp521";
constexpr size_t kPointSize = 133;  // A tag, and two coordinates of 66 bytes.

// RFC 4251's string: a length in four bytes, then the bytes.
template <typename T>
void AppendString(const T& content, Bytes& out) {
  for (const int shift : {24, 16, 8, 0}) out.push_back(static_cast<unsigned char>(content.size() >> shift));
  for (const auto byte : content) out.push_back(static_cast<unsigned char>(byte));
}

// RFC 5656, section 3.1.
std::string PublicLine(const std::array<unsigned char, kPointSize>& point) {
  Bytes blob;
  AppendString(kAlgorithm, blob);
  AppendString(kCurve, blob);
  AppendString(point, blob);
  return std::string(kAlgorithm) + " " + EncodeBase64(std::string(blob.begin(), blob.end())) + "\n";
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
  return SshKey{std::move(text), PublicLine(point)};
}

}  // namespace shunter::manager
