#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/result.h"

struct mg_context;

namespace shunter::manager {

struct HttpReply {
  int code = 200;
  std::string body;
};

// Serves plain text on a few paths, from threads of its own.
class HttpServer {
 public:
  using Routes = std::map<std::string, std::function<HttpReply()>, std::less<>>;

  // `address` is "host:port" or ":port". Port 0 takes a free one.
  static Result<std::unique_ptr<HttpServer>> Start(const std::string& address, Routes routes);

  explicit HttpServer(Routes routes) : routes_(std::move(routes)) {}
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  int port() const;

 private:
  bool Listen(const std::string& ports);

  Routes routes_;
  mg_context* context_ = nullptr;
};

}  // namespace shunter::manager
