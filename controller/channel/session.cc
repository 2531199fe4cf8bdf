#include "channel/session.h"

#include <sodium/crypto_auth_hmacsha256.h>
#include <sodium/crypto_verify_32.h>

#include <algorithm>
#include <utility>

namespace shunter::channel {
namespace {

constexpr std::string_view kMagic = "SHNT";
constexpr size_t kLengthSize = 2;
constexpr size_t kSignatureSize = crypto_auth_hmacsha256_BYTES;

std::string BigEndian(uint64_t number, size_t size) {
  std::string bytes(size, '\0');
  for (size_t i = size; i-- > 0; number >>= 8) bytes[i] = static_cast<char>(number & 0xff);
  return bytes;
}

uint16_t ShortAt(std::string_view bytes, size_t at) {
  return static_cast<uint16_t>(static_cast<uint8_t>(bytes[at]) << 8 | static_cast<uint8_t>(bytes[at + 1]));
}

const unsigned char* BytesOf(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.begin()); }

}  // namespace

Session::Session(Side side, std::string key, std::string pod_uid, const Nonce& nonce, Versions versions)
    : side_(side),
      key_(std::move(key)),
      pod_uid_(std::move(pod_uid)),
      versions_(versions),
      own_greeting_(std::string(kMagic) + BigEndian(versions.oldest, 2) + BigEndian(versions.newest, 2) +
                    std::string(nonce.begin(), nonce.end())) {}

std::string Session::Signature(Side sender, uint64_t number, std::string_view message) const {
  const bool own_first = side_ == Side::kOperator;
  std::string text = own_first ? own_greeting_ + other_greeting_ : other_greeting_ + own_greeting_;
  text += sender == Side::kOperator ? 'O' : 'A';
  text += BigEndian(number, 8) + BigEndian(pod_uid_.size(), 2) + pod_uid_;
  text += message;

  std::array<unsigned char, kSignatureSize> signature{};
  crypto_auth_hmacsha256_state state;
  crypto_auth_hmacsha256_init(&state, BytesOf(key_), key_.size());
  crypto_auth_hmacsha256_update(&state, BytesOf(text), text.size());
  crypto_auth_hmacsha256_final(&state, signature.data());
  return {signature.begin(), signature.end()};
}

std::string Session::Seal(std::string_view message) {
  return BigEndian(message.size(), kLengthSize) + std::string(message) + Signature(side_, sent_++, message);
}

std::optional<std::vector<std::string>> Session::Receive(std::string_view bytes) {
  if (broken_) return std::nullopt;
  pending_ += bytes;
  std::vector<std::string> messages;
  broken_ = !(greeted() || TakeGreeting()) || (greeted() && !TakeFrames(messages));
  if (broken_) return std::nullopt;
  return messages;
}

bool Session::TakeGreeting() {
  if (!kMagic.starts_with(std::string_view(pending_).substr(0, kMagic.size()))) return false;
  if (pending_.size() < kGreetingSize) return true;
  other_greeting_ = pending_.substr(0, kGreetingSize);
  pending_.erase(0, kGreetingSize);
  const uint16_t oldest = std::max(versions_.oldest, ShortAt(other_greeting_, kMagic.size()));
  const uint16_t newest = std::min(versions_.newest, ShortAt(other_greeting_, kMagic.size() + 2));
  if (oldest <= newest) version_ = newest;
  return greeted();
}

bool Session::TakeFrames(std::vector<std::string>& messages) {
  const Side sender = side_ == Side::kOperator ? Side::kAgent : Side::kOperator;
  std::string_view rest = pending_;
  while (rest.size() >= kLengthSize) {
    const size_t size = ShortAt(rest, 0);
    if (size > kMaxMessage) return false;
    if (rest.size() < kLengthSize + size + kSignatureSize) break;
    const std::string_view message = rest.substr(kLengthSize, size);
    const std::string expected = Signature(sender, received_++, message);
    if (crypto_verify_32(BytesOf(expected), BytesOf(rest.substr(kLengthSize + size))) != 0) return false;
    messages.emplace_back(message);
    rest.remove_prefix(kLengthSize + size + kSignatureSize);
  }
  std::string(rest).swap(pending_);  // Many idle sessions should keep no buffer.
  return true;
}

}  // namespace shunter::channel
