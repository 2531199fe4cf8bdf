#pragma once

#include <string>

#include "base/result.h"

namespace shunter::manager {

struct SshKey {
  std::string private_key;  // PEM. It must never reach a log.
  std::string public_key;   // A line of authorized_keys.
};

// A new ECDSA P-521 key from OpenSSL.
Result<SshKey> MakeSshKey();

}  // namespace shunter::manager
