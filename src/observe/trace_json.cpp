#include "observe/trace_json.hpp"

#include <unistd.h>

#include <map>
#include <unordered_map>
#include <utility>

#include <nlohmann/json.hpp>

#include "observe/text.hpp"

namespace heddle::detail {
namespace {

std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

class trace_writer {
 public:
  std::string write(const std::vector<trace_event>& events) && {
    std::unordered_map<std::int64_t, const trace_event*> posts;
    std::map<std::int64_t, const char*> threads;
    for (const trace_event& event : events) {
      if (event.started == 0) posts.emplace(event.stamp, &event);
      threads.emplace(event.thread_id, event.thread_name);
    }
    for (const auto& [id, name] : threads) {
      begin_event('M', "thread_name", id, 0);
      append(json_, R"(,"args":{{"name":{}}}}})", json_string(name));
    }
    std::size_t arrows = 0;
    for (const trace_event& run : events) {
      if (run.started == 0) continue;
      begin_event('X', run.name, run.thread_id, run.started);
      append(json_, R"(,"cat":"run","dur":{:.3f}}})", microseconds(run.ended - run.started));
      if (const auto post = posts.extract(run.stamp)) write_arrow(*post.mapped(), run, ++arrows);
    }
    return std::move(json_) + "\n]}\n";
  }

 private:
  static double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

  /// An arrow must start in a slice, and a plain thread has none of its own.
  void write_arrow(const trace_event& post, const trace_event& run, std::size_t id) {
    begin_event('X', "post", post.thread_id, post.stamp);
    append(json_, R"(,"cat":"post","dur":0.001,"args":{{"handler":{}}}}})", quoted(run.name));
    begin_event('s', "post", post.thread_id, post.stamp);
    append(json_, R"(,"cat":"post","id":{}}})", id);
    begin_event('f', "post", run.thread_id, run.started);
    append(json_, R"(,"cat":"post","id":{},"bp":"e"}})", id);
  }

  void begin_event(char phase, label name, std::int64_t thread_id, std::int64_t time) {
    append(json_, R"({}{{"ph":"{}","name":{},"pid":{},"tid":{},"ts":{}.{:03})", std::exchange(separator_, ",\n"), phase,
           quoted(name), process_id_, thread_id, time / 1000, time % 1000);
  }

  const std::string& quoted(label name) {
    std::string& text = quoted_[name.key()];
    if (text.empty()) text = json_string(name.text());
    return text;
  }

  std::string json_ = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const char* separator_ = "\n";
  int process_id_ = ::getpid();
  std::unordered_map<std::uintptr_t, std::string> quoted_;
};

}  // namespace

std::string to_trace_json(const std::vector<trace_event>& events) { return trace_writer{}.write(events); }

}  // namespace heddle::detail
