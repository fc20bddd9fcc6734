#include "gw/http.hpp"

#include <array>
#include <fstream>
#include <functional>
#include <memory>
#include <thread>

#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

#include "common/command.hpp"
#include "common/progress.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

// Loaded on first use: linking it would cost every other command 5 ms at start-up.
struct Curl {
  void* library = dlopen("libcurl.so.4", RTLD_NOW);
  decltype(&curl_easy_init) open = find<decltype(open)>("curl_easy_init");
  decltype(&curl_easy_setopt) set = find<decltype(set)>("curl_easy_setopt");
  decltype(&curl_easy_perform) perform = find<decltype(perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) get = find<decltype(get)>("curl_easy_getinfo");
  decltype(&curl_easy_cleanup) close = find<decltype(close)>("curl_easy_cleanup");

  template <class Function>
  Function find(const char* name) const {
    void* address = library != nullptr ? dlsym(library, name) : nullptr;
    if (address == nullptr) throw Error("downloads need libcurl.so.4, from Debian's package libcurl4");
    return reinterpret_cast<Function>(address);
  }
};

struct Reply {
  CURLcode code;
  long status;
  std::string fault;

  bool may_pass() const {
    if (code == CURLE_HTTP_RETURNED_ERROR) return status >= 500 || status == 408 || status == 429;
    return code == CURLE_PARTIAL_FILE || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_OPERATION_TIMEDOUT;
  }
};

// Takes each piece, with the length of the whole reply if that is known. It returns false to give up.
using Sink = std::function<bool(std::string_view piece, curl_off_t length)>;

Reply request(const std::string& url, curl_off_t from, const Sink& sink) {
  static const Curl curl;
  const std::unique_ptr<CURL, decltype(curl.close)> session(curl.open(), curl.close);
  CURL* handle = session.get();
  if (handle == nullptr) throw Error("libcurl could not start");
  std::function<bool(std::string_view)> receive = [&](std::string_view piece) {
    curl_off_t length = -1;
    curl.get(handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    return sink(piece, length);
  };
  const curl_write_callback write = [](char* bytes, std::size_t, std::size_t count, void* to) -> std::size_t {
    return (*static_cast<decltype(receive)*>(to))({bytes, count}) ? count : 0;
  };
  std::array<char, CURL_ERROR_SIZE> fault{};
  curl.set(handle, CURLOPT_URL, url.c_str());
  curl.set(handle, CURLOPT_USERAGENT, fmt::format("orrery/{}", version()).c_str());
  // Addresses come from the server, and must not name local files.
  curl.set(handle, CURLOPT_PROTOCOLS_STR, "http,https");
  curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
  curl.set(handle, CURLOPT_MAXREDIRS, 10L);
  curl.set(handle, CURLOPT_FAILONERROR, 1L);
  curl.set(handle, CURLOPT_CONNECTTIMEOUT, 20L);
  curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl.set(handle, CURLOPT_LOW_SPEED_TIME, 60L);
  curl.set(handle, CURLOPT_RESUME_FROM_LARGE, from);
  curl.set(handle, CURLOPT_ERRORBUFFER, fault.data());
  curl.set(handle, CURLOPT_WRITEFUNCTION, write);
  curl.set(handle, CURLOPT_WRITEDATA, &receive);
  Reply reply{curl.perform(handle), 0, fault.data()};
  curl.get(handle, CURLINFO_RESPONSE_CODE, &reply.status);
  curl.set(handle, CURLOPT_ERRORBUFFER, static_cast<char*>(nullptr));
  return reply;
}

Reply with_retries(const std::function<Reply()>& attempt) {
  Reply reply = attempt();
  for (int retry = 1; retry < 3 && reply.may_pass(); ++retry) {
    note(fmt::format("{}; trying again", reply.fault));
    std::this_thread::sleep_for(std::chrono::milliseconds(500 * retry));
    reply = attempt();
  }
  return reply;
}

}  // namespace

std::optional<std::string> http_get(const std::string& url) {
  constexpr std::int64_t most_bytes = 16 * io::mebibyte;
  std::string body;
  const Reply reply = with_retries([&] {
    body.clear();
    return request(
        url, 0, [&](std::string_view piece, curl_off_t) { return std::ssize(body += piece) <= most_bytes; });
  });
  if (reply.status == 404) return std::nullopt;
  if (reply.code != CURLE_OK)
    throw Error(fmt::format("cannot get {}: {}", url,
                            std::ssize(body) > most_bytes ? "the reply is over 16 MiB" : reply.fault));
  return body;
}

void http_download(const std::string& url, const fs::path& path) {
  constexpr std::int64_t most_bytes = 4 * io::gibibyte;
  const auto attempt = [&] {
    std::ofstream file(path, std::ios::binary | std::ios::app);
    if (!file) throw InputError("cannot write " + path.string());
    const auto from = static_cast<curl_off_t>(fs::file_size(path));
    curl_off_t done = from;
    std::optional<Progress> progress;
    const Reply reply = request(url, from, [&](std::string_view piece, curl_off_t length) {
      if (!progress && length > 0) progress.emplace(path.stem().string(), from + length);
      done += std::ssize(piece);
      if (progress) progress->update(done);
      return done <= most_bytes && (file << piece).good();
    });
    if (!file.flush()) throw Error("cannot write " + path.string() + "; is the disk full?");
    if (done > most_bytes) throw Error(url + " is over 4 GiB, which no strain file is");
    return reply;
  };
  const Reply reply = with_retries([&] {
    Reply continued = attempt();
    if (continued.code != CURLE_RANGE_ERROR && continued.status != 416) return continued;
    // The server cannot send a part.
    fs::remove(path);
    return attempt();
  });
  if (reply.code == CURLE_OK) return;
  if (fs::file_size(path) == 0) fs::remove(path);
  throw Error(fmt::format(
      "cannot download {}: {}{}", url, reply.fault,
      fs::exists(path) ? ". The download was cut off; run the command again to continue it" : ""));
}

}  // namespace orrery::app::gw
