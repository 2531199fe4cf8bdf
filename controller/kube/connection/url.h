#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace shunter::kube {

struct Url {
  std::string scheme;     // In lower case.
  std::string user_info;  // Still escaped.
  std::string host;       // In lower case; an IPv6 address has no brackets.
  int port = 0;           // The scheme's own if none was given.
  std::string path;       // Without a final slash.

  // "host:port", with an IPv6 address in brackets.
  std::string Authority() const;
};

// Text without a scheme gets `default_scheme`. An error never repeats the text, which may hold a password.
Result<Url> ParseUrl(std::string_view text, std::string_view default_scheme);

// Only plain HTTP proxies are supported. They tunnel TLS with CONNECT.
Result<Url> ParseProxyUrl(std::string_view text);

// Percent-escapes all but letters, digits and "-._~".
std::string Escape(std::string_view text);

bool IsIpAddress(const std::string& host);

// The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for `server`, or "". Loopback is never proxied.
std::string ProxyFromEnvironment(const Url& server);

}  // namespace shunter::kube
