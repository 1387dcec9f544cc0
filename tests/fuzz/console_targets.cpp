#include <optional>
#include <string>
#include <system_error>

#include "console/access.hpp"
#include "console/controls.hpp"
#include "console/routes.hpp"
#include "fuzz/feeding.hpp"

namespace heddle::fuzz {
namespace {

namespace web = detail::web;

constexpr std::string_view token = "0123456789abcdef";

/// A request's way from its bytes to its route, and for a control into the settings. The only executor is a loop, so
/// no control can start a thread.
task<> answer(buffered_reader& client) {
  static web::http_codec codec;
  static web::census executors;
  static const web::access_rules rules{{.token = std::string{token}}, socket_address::parse("127.0.0.1:80")};
  try {
    const std::optional<httplib::Request> request = co_await codec.read(client);
    if (!request) co_return;
    rules.check(*request);
    const web::route& found = web::route_for(*request);
    require(found.method == "GET" || request->get_header_value("Authorization").contains(token));
    if (found.path == "/control") web::apply_controls(request->params, executors);
    set_stall_threshold(std::chrono::hours::max());
  } catch (const web::http_error& refusal) {
    const std::string reply = codec.format({.body = refusal.what(), .status = refusal.status}, false);
    require(reply.starts_with("HTTP/1.1 4") && reply.ends_with(refusal.what()));
  } catch (const std::system_error& cut_short) {
    require(cut_short.code() == std::errc::no_message);
  }
}

const target console_requests{
    "console_requests",
    {"GET /Metrics/?token=x HTTP/1.1\r\nHost: [::1]:80\r\nRange: bytes=0-1\r\n\r\n",
     "POST /control?stall_threshold_ms=50 HTTP/1.1\nHost: localhost.\nAuthorization: Bearer 0123456789abcdef\n"
     "Content-Length: 34\n\nexecutor=io&max_queued=5&threads=1"},
    [](std::string_view input) { feed(input, 1 + (input.size() / 3), answer); }};

}  // namespace
}  // namespace heddle::fuzz
