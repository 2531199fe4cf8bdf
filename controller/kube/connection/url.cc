#include "kube/connection/url.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/text.h"
#include "kube/connection/environment.h"

namespace shunter::kube {
namespace {

constexpr size_t kNone = std::string_view::npos;

struct HostAndPort {
  std::string_view host;
  std::string_view port;
};

HostAndPort SplitPort(std::string_view text) {
  if (const size_t close = text.find(']'); text.starts_with('[') && close != kNone) {
    const std::string_view rest = text.substr(close + 1);
    return {.host = text.substr(1, close - 1), .port = rest.starts_with(':') ? rest.substr(1) : rest};
  }
  if (std::ranges::count(text, ':') != 1) return {.host = text};
  return {.host = text.substr(0, text.find(':')), .port = text.substr(text.find(':') + 1)};
}

// An IP address as 32 or 128 binary digits. Empty for any other text.
std::string BitsOf(const std::string& host) {
  const bool v6 = host.contains(':');
  std::vector<uint8_t> bytes(v6 ? 16 : 4);
  if (inet_pton(v6 ? AF_INET6 : AF_INET, host.c_str(), bytes.data()) != 1) return "";
  return fmt::format("{:08b}", fmt::join(bytes, ""));
}

// `range` is an address, with or without a prefix length.
bool InRange(const std::string& host, std::string_view range) {
  const size_t slash = range.find('/');
  const std::string address = BitsOf(host);
  const std::string network = BitsOf(std::string(range.substr(0, slash)));
  const int64_t prefix = slash == kNone ? std::ssize(network) : ParseInteger(range.substr(slash + 1)).value_or(-1);
  return address.size() == network.size() && prefix >= 0 && prefix <= std::ssize(network) &&
         address.starts_with(network.substr(0, prefix));
}

// "example.com" covers itself and its subdomains; ".example.com" and "*.example.com" only the subdomains.
bool Exempts(std::string_view entry, const Url& server) {
  if (entry == "*") return true;
  auto [host, port] = SplitPort(entry);
  if (host.empty() || (!port.empty() && ParseInteger(port) != server.port)) return false;
  if (IsIpAddress(server.host)) return InRange(server.host, host);
  if (host.starts_with("*.")) host.remove_prefix(1);
  if (host.starts_with('.')) return server.host.ends_with(host);
  return server.host == host || server.host.ends_with(fmt::format(".{}", host));
}

std::string EitherCase(const std::string& name) {
  const std::string value = Variable(name);
  return value.empty() ? Variable(Lower(name)) : value;
}

}  // namespace

std::string Url::Authority() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Result<Url> ParseUrl(std::string_view text, std::string_view default_scheme) {
  Url url{.scheme = std::string(default_scheme)};
  if (const size_t end = text.find("://"); end != kNone) {
    url.scheme = Lower(text.substr(0, end));
    text.remove_prefix(end + 3);
  }
  if (url.scheme != "https" && url.scheme != "http") return Error("must start with https:// or http://");
  while (text.ends_with('/')) text.remove_suffix(1);
  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  if (const size_t at = authority.rfind('@'); at != kNone) {
    url.user_info = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  const auto [host, port] = SplitPort(authority);
  url.host = Lower(host);
  const bool is_name = !host.empty() && Escape(host) == host;
  if (!is_name && !IsIpAddress(url.host)) return Error("has no valid host");
  const int64_t default_port = url.scheme == "https" ? 443 : 80;
  const int64_t number = port.empty() ? default_port : ParseInteger(port).value_or(0);
  if (number < 1 || number > 65535) return Error("has no valid port");
  url.port = static_cast<int>(number);
  return url;
}

Result<Url> ParseProxyUrl(std::string_view text) {
  if (text.contains("://") && !Lower(text).starts_with("http://")) {
    return Error("must start with http://, the only kind of proxy supported");
  }
  return ParseUrl(text, "http");
}

bool IsIpAddress(const std::string& host) { return !BitsOf(host).empty(); }

std::string ProxyFromEnvironment(const Url& server) {
  const std::string exempt = "localhost,127.0.0.0/8,::1," + Lower(EitherCase("NO_PROXY"));
  for (const std::string_view entry : Split(exempt, ',')) {
    if (Exempts(Trim(entry), server)) return "";
  }
  return EitherCase(server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace shunter::kube
