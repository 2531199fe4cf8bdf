#include "base/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <cstdlib>
#include <vector>

namespace shunter {
namespace {

std::string HexDigest(std::string_view text, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned int size = 0;
  if (EVP_Digest(text.data(), text.size(), digest.data(), &size, algorithm, nullptr) != 1) std::abort();
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + size, ""));
}

}  // namespace

std::string Sha256(std::string_view text) { return HexDigest(text, EVP_sha256()); }
std::string Sha1(std::string_view text) { return HexDigest(text, EVP_sha1()); }

std::string EncodeBase64(std::string_view bytes) {
  const std::vector<unsigned char> input(bytes.begin(), bytes.end());
  std::vector<unsigned char> output((input.size() + 2) / 3 * 4 + 1);
  const int size = EVP_EncodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  return {output.begin(), output.begin() + size};
}

std::optional<std::string> DecodeBase64(std::string text) {
  std::erase_if(text, [](char letter) { return letter == '\n' || letter == '\r' || letter == ' '; });
  const std::vector<unsigned char> input(text.begin(), text.end());
  std::vector<unsigned char> output(input.size());
  const int size = EVP_DecodeBlock(output.data(), input.data(), static_cast<int>(input.size()));
  const int padding = static_cast<int>(text.ends_with('=')) + static_cast<int>(text.ends_with("=="));
  if (size < padding) return std::nullopt;
  return std::string(output.begin(), output.begin() + size - padding);
}

}  // namespace shunter
