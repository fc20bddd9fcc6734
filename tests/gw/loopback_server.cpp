#include "loopback_server.hpp"

#include <array>

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <orrery/core/error.hpp>

namespace orrery::testing {

LoopbackServer::LoopbackServer(Handler handler) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (::bind(socket_, generic, size) != 0 || ::listen(socket_, 8) != 0 ||
      ::getsockname(socket_, generic, &size) != 0)
    throw Error("cannot listen on 127.0.0.1");
  port_ = ntohs(address.sin_port);
  thread_ = std::thread([this, handler = std::move(handler)] { serve(handler); });
}

LoopbackServer::~LoopbackServer() {
  ::shutdown(socket_, SHUT_RDWR);
  thread_.join();
  ::close(socket_);
}

void LoopbackServer::serve(const Handler& handler) const {
  for (int client = ::accept(socket_, nullptr, nullptr); client >= 0;
       client = ::accept(socket_, nullptr, nullptr)) {
    std::string request;
    std::array<char, 4096> buffer{};
    while (request.find("\r\n\r\n") == std::string::npos) {
      const ssize_t count = ::read(client, buffer.data(), buffer.size());
      if (count <= 0) break;
      request.append(buffer.data(), count);
    }
    const std::string bytes = handler(request);
    ::send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    ::close(client);
  }
}

std::string LoopbackServer::reply(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} Status\r\nContent-Length: {}\r\nConnection: close\r\n{}\r\n{}", status,
                     body.size(), headers, body);
}

}  // namespace orrery::testing
