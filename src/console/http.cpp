#include "console/http.hpp"

#include <csignal>
#include <mutex>
#include <system_error>

#include <fmt/core.h>

#include "core/typed_text.hpp"

namespace heddle::detail::web {
namespace {

class memory_stream final : public httplib::Stream {
 public:
  explicit memory_stream(std::string_view input) noexcept : input_{input} {}

  ssize_t read(char* destination, std::size_t size) override {
    const std::size_t count = input_.copy(destination, size);
    input_.remove_prefix(count);
    return static_cast<ssize_t>(count);
  }
  ssize_t write(const char* source, std::size_t size) override {
    output.append(source, size);
    return static_cast<ssize_t>(size);
  }
  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return INVALID_SOCKET; }

  std::string output;

 private:
  std::string_view input_;
};

/// The request line and the headers, each ending in "\r\n" however it was sent.
task<std::optional<std::string>> read_head(buffered_reader& client) {
  std::string head;
  for (std::size_t size = 0; size < max_head_size;) {
    std::optional<std::string> line;
    try {
      line = co_await client.read_line(max_head_size - size);
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::message_size) throw;
      break;
    }
    if (!line) co_return std::nullopt;
    size += line->size() + 2;
    // Neither is used. httplib would match a range with a recursive regular expression, and refuse the long cookies
    // that other servers on the same host leave.
    const std::string lower = lower_case(*line);
    if (lower.starts_with("range") || lower.starts_with("cookie")) continue;
    head += *line + "\r\n";
    if (line->empty()) co_return head;
  }
  throw http_error{431, fmt::format("the request line and headers exceed {} bytes", max_head_size)};
}

std::size_t body_size(const httplib::Request& request) {
  if (request.has_header("Transfer-Encoding")) throw http_error{411, "send the body with a Content-Length"};
  if (!request.has_header("Content-Length")) return 0;
  const auto size = parse_whole_number(request.get_header_value("Content-Length"));
  if (!size) throw http_error{400, "Content-Length is not a number"};
  if (*size > max_body_size) throw http_error{413, fmt::format("the body exceeds {} bytes", max_body_size)};
  return *size;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

class http_codec::engine final : public httplib::Server {
 public:
  /// Parses `head`, lets `handler` fill in the response, and gives that as bytes. No call means a malformed head.
  std::string exchange(std::string_view head, const Handler& handler) {
    set_pre_routing_handler([&](const httplib::Request& request, httplib::Response& response) {
      handler(request, response);
      return HandlerResponse::Handled;
    });
    memory_stream stream{head};
    bool is_closed = false;
    process_request(stream, true, is_closed, nullptr);
    return std::move(stream.output);
  }
};

// httplib::Server's constructor has the whole process ignore SIGPIPE, which is the host's to decide.
http_codec::http_codec() {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock{one_at_a_time};
  struct sigaction hosts_choice{};
  ::sigaction(SIGPIPE, nullptr, &hosts_choice);
  engine_ = std::make_unique<engine>();
  ::sigaction(SIGPIPE, &hosts_choice, nullptr);
}

http_codec::~http_codec() = default;

task<std::optional<httplib::Request>> http_codec::read(buffered_reader& client) {
  const std::optional<std::string> head = co_await read_head(client);
  if (!head) co_return std::nullopt;
  std::optional<httplib::Request> request;
  engine_->exchange(*head, [&](const httplib::Request& parsed, httplib::Response&) { request = parsed; });
  if (!request) throw http_error{400, "this is not an HTTP/1 request, or one of its lines exceeds 8192 bytes"};
  if (const std::size_t size = body_size(*request); size != 0) {
    const std::string form = co_await client.read_exactly(size);
    httplib::detail::parse_query_text(form, request->params);
  }
  co_return request;
}

std::string http_codec::format(reply answer, bool is_head_only) {
  const std::string_view head = is_head_only ? "HEAD / HTTP/1.1\r\n\r\n" : "GET / HTTP/1.1\r\n\r\n";
  return engine_->exchange(head, [&](const httplib::Request&, httplib::Response& response) {
    response.status = answer.status;
    response.body = std::move(answer.body);
    response.headers = std::move(answer.headers);
    response.set_header("Content-Type", answer.content_type);
    response.set_header("Cache-Control", "no-store");
    response.set_header("Referrer-Policy", "no-referrer");
    response.set_header("X-Content-Type-Options", "nosniff");
    if (answer.status == 401) response.set_header("WWW-Authenticate", "Bearer");
  });
}

}  // namespace heddle::detail::web
