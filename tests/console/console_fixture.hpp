#pragma once

#include <httplib.h>
#include <nlohmann/json.hpp>

#include <heddle/console.hpp>

#include "observe/rpc_log.hpp"
#include "support/support.hpp"

namespace heddle::testing {

using nlohmann::json;
using ::testing::HasSubstr;
using ::testing::Not;

/// What a server or client leaves after one call that ended with `code` in 2 ms, on its second attempt.
struct one_call : detail::rpc_log {
  one_call(std::string_view side, std::string_view method, std::size_t code = 0) : rpc_log{side, method} {
    const spin_lock::guard guard{lock_};
    counts_.started = counts_.ended.at(code) = counts_.retries = 1;
    latency_.record(2'000'000);
  }
};

/// Markup, quotes, a line end and a byte that is not UTF-8.
inline const std::string awkward_name = "<img src=x onerror=\"window.ran=1\">'\\\n\xff";
/// The same, as JSON gives it back.
inline const std::string awkward_name_repaired = "<img src=x onerror=\"window.ran=1\">'\\\n\xef\xbf\xbd";

/// Talks HTTP to a port on loopback, and throws if there is no reply.
class web_client {
 public:
  explicit web_client(int port) : client_{"127.0.0.1", port} {
    client_.set_read_timeout(100s);
    client_.set_url_encode(false);
  }

  httplib::Response get(const std::string& path, const httplib::Headers& headers = {}) {
    return checked(client_.Get(path, headers));
  }
  json get_json(const std::string& path) { return json::parse(get(path).body); }
  httplib::Response post(const std::string& path, const std::string& body, const httplib::Headers& headers = {},
                         const std::string& type = "application/x-www-form-urlencoded") {
    return checked(client_.Post(path, headers, body, type));
  }
  void remove(const std::string& path) { client_.Delete(path); }

 private:
  static httplib::Response checked(const httplib::Result& result) {
    if (!result) throw test_error{"no reply: " + httplib::to_string(result.error())};
    return *result;
  }

  httplib::Client client_;
};

inline httplib::Headers bearer(const std::string& token) { return {{"Authorization", "Bearer " + token}}; }

/// A console and its client. Nothing counts as a stall until a test lowers the threshold.
class console_fixture : public ::testing::Test {
 protected:
  console_fixture() { set_stall_threshold(1h); }
  ~console_fixture() override { stop_trace(); }

  httplib::Response change(const std::string& path, const std::string& form = "") {
    return client.post(path, form, bearer(served.token()));
  }

  subscription quiet = on_stall([](const stall&) {});
  error_log errors;
  console served{{.port = 0}};
  web_client client{served.port()};
};

/// A pipeline whose stage "slow" never finishes its first item.
inline task<> jammed_pipeline(label last_stage) {
  const std::vector<int> items{1, 2, 3};
  const auto jam = [](int) { return after(forever, 0); };
  const pipeline jammed = pipeline::from(items).map("slow", jam).for_each(last_stage, [](int) {});
  co_await jammed.run();
}

/// Two of these, with the locks swapped, deadlock.
inline task<> lock_both(mutex& first, mutex& second, latch& both_hold_one) {
  const auto outer = co_await first.lock();
  both_hold_one.count_down();
  co_await both_hold_one.wait();
  const auto inner = co_await second.lock();
}

}  // namespace heddle::testing
