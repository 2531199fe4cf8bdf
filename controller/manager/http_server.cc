#include "manager/http_server.h"

#include <civetweb.h>
#include <fmt/core.h>

#include <array>

#include "base/text.h"

namespace shunter::manager {
namespace {

int Serve(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& routes = *static_cast<const HttpServer::Routes*>(request.user_data);
  const auto route = routes.find(request.local_uri != nullptr ? request.local_uri : "");
  const HttpReply reply = route != routes.end() ? route->second() : HttpReply{404, "not found\n"};
  const std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n",
      reply.code, mg_get_response_code_text(connection, reply.code), reply.body.size());
  mg_write(connection, head.data(), head.size());
  if (std::string_view(request.request_method) != "HEAD") mg_write(connection, reply.body.data(), reply.body.size());
  return reply.code;
}

}  // namespace

Result<std::unique_ptr<HttpServer>> HttpServer::Start(const std::string& address, Routes routes) {
  const size_t colon = address.rfind(':');
  const int64_t port = colon == std::string::npos ? -1 : ParseInteger(address.substr(colon + 1)).value_or(-1);
  if (port < 0 || port > UINT16_MAX || address.contains(',')) {
    return Error(
        fmt::format("\"{}\" is no address; write one such as :8080 or 127.0.0.1:8080, or 0 for none", address));
  }
  auto server = std::make_unique<HttpServer>(std::move(routes));
  // "+" takes IPv6 too, where the host has it.
  const bool listening = colon > 0 ? server->Listen(address)
                                   : server->Listen(fmt::format("+{}", port)) || server->Listen(std::to_string(port));
  if (!listening)
    return Error(fmt::format("cannot listen on {}; it is in use, or not an address of this host", address));
  return server;
}

bool HttpServer::Listen(const std::string& ports) {
  mg_callbacks callbacks{};
  callbacks.begin_request = Serve;
  callbacks.log_message = [](const mg_connection* /*connection*/, const char* /*message*/) { return 1; };
  std::array<const char*, 7> options = {"listening_ports",    ports.c_str(), "num_threads", "4",
                                        "request_timeout_ms", "2000",        nullptr};
  context_ = mg_start(&callbacks, &routes_, options.data());
  return context_ != nullptr;
}

HttpServer::~HttpServer() {
  if (context_ != nullptr) mg_stop(context_);
}

int HttpServer::port() const {
  mg_server_port listening{};
  return mg_get_server_ports(context_, 1, &listening) == 1 ? listening.port : 0;
}

}  // namespace shunter::manager
