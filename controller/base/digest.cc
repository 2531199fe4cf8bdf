#include "base/digest.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <cstdlib>

namespace shunter {
namespace {

std::string HexDigest(std::string_view text, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned int size = 0;
  if (EVP_Digest(text.data(), text.size(), digest.data(), &size, algorithm, nullptr) != 1) std::abort();
  std::string hex;
  for (unsigned int i = 0; i < size; ++i) hex += fmt::format("{:02x}", digest.at(i));
  return hex;
}

}  // namespace

std::string Sha256(std::string_view text) { return HexDigest(text, EVP_sha256()); }
std::string Sha1(std::string_view text) { return HexDigest(text, EVP_sha1()); }

}  // namespace shunter
