#pragma once

#include <functional>
#include <string>
#include <thread>

namespace orrery::testing {

// Serves HTTP on a free port of 127.0.0.1, one request to a connection.
class LoopbackServer {
 public:
  // Takes the head of a request, and returns all the bytes to send. It is called on the server's thread.
  using Handler = std::function<std::string(const std::string& request)>;

  explicit LoopbackServer(Handler handler);
  ~LoopbackServer();

  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }

  static std::string reply(int status, const std::string& body, const std::string& headers = "");

 private:
  void serve(const Handler& handler) const;

  int socket_;
  int port_ = 0;
  std::thread thread_;
};

}  // namespace orrery::testing
