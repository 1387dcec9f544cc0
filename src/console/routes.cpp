#include "console/routes.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <heddle/observe/snapshot.hpp>
#include <heddle/observe/trace.hpp>

#include "console/access.hpp"
#include "console/controls.hpp"
#include "console/documents.hpp"
#include "dashboard_page.hpp"

namespace heddle::detail::web {
namespace {

reply json_reply(std::string document, int status = 200) { return {std::move(document), "application/json", status}; }

/// The policy lets the page run its own script and no other, and talk to nobody but the console.
reply dashboard(site& here, const httplib::Request& /*request*/) {
  const std::string nonce = random_secret();
  reply page{fmt::format(R"({}<script nonce="{}" data-reading-needs-token="{}">{}</script></body></html>)",
                         dashboard_markup, nonce, !here.is_on_loopback, dashboard_script),
             "text/html; charset=utf-8"};
  page.headers.emplace(
      "Content-Security-Policy",
      fmt::format("default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; "
                  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                  nonce));
  return page;
}

template <bool AsJson>
reply health(site& here, const httplib::Request& /*request*/) {
  std::vector<executor_stats> stuck = here.source->executors();
  std::erase_if(stuck, [](const executor_stats& each) { return !each.is_stuck; });
  const int status = stuck.empty() ? 200 : 503;
  if (AsJson) return json_reply(health_json(stuck), status);
  std::string text = stuck.empty() ? "ok\n" : "";
  for (const executor_stats& each : stuck) {
    std::set<std::string> culprits;
    for (const thread_stats& thread : each.per_thread) {
      if (thread.is_stalled) culprits.insert(fmt::format("{:?}", thread.running));
    }
    text += fmt::format("{} {:?} is stuck in {}, {} ms behind\n", each.kind, each.name, fmt::join(culprits, ", "),
                        each.lag / std::chrono::milliseconds{1});
  }
  return {.body = std::move(text), .status = status};
}

reply tables(site& here, const httplib::Request& /*request*/) {
  std::string text = to_table(here.source->executors());
  for (const pipeline_stats& each : here.source->pipelines()) text += '\n' + to_table(each);
  return {std::move(text)};
}

reply stall_reports(site& /*here*/, const httplib::Request& /*request*/) {
  std::string text;
  for (const stall& report : recent_stalls()) text += to_string(report) + '\n';
  return {text.empty() ? "no stalls\n" : text};
}

template <auto Action>
reply switch_recorder(site& /*here*/, const httplib::Request& /*request*/) {
  Action();
  return {"ok\n"};
}

reply control(site& here, const httplib::Request& request) {
  apply_controls(request.params, *here.source);
  return {"ok\n"};
}

using asked = const httplib::Request&;

constexpr std::array routes{
    route{"GET", "/", dashboard},
    route{"GET", "/metrics",
          [](site& here, asked) { return reply{here.series.text(), "text/plain; version=0.0.4; charset=utf-8"}; }},
    route{"GET", "/metrics.json", [](site& here, asked) { return json_reply(metrics_json(*here.source)); }},
    route{"GET", "/stats", tables},
    route{"GET", "/healthz", health<false>},
    route{"GET", "/healthz.json", health<true>},
    route{"GET", "/stalls", stall_reports},
    route{"GET", "/stalls.json", [](site&, asked) { return json_reply(stalls_json(recent_stalls())); }},
    route{"GET", "/tasks", [](site&, asked) { return reply{to_string(hosts_tasks())}; }, true},
    route{"GET", "/tasks.json", [](site&, asked) { return json_reply(tasks_json(hosts_tasks())); }, true},
    route{"GET", "/trace", [](site&, asked) { return json_reply(export_trace()); }, true},
    route{"POST", "/trace/start", switch_recorder<start_trace>},
    route{"POST", "/trace/stop", switch_recorder<stop_trace>},
    route{"POST", "/control", control},
};

}  // namespace

const route& route_for(const httplib::Request& request) {
  std::string path = lower_case(request.path);
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  const auto* const found = std::ranges::find(routes, path, &route::path);
  if (found == routes.end()) {
    std::string known;
    for (const route& each : routes) known += fmt::format("\n{} {}", each.method, each.path);
    throw http_error{404, "there is no such page; the console has:" + known};
  }
  if (found->method != (request.method == "HEAD" ? "GET" : request.method)) {
    throw http_error{405, fmt::format("{} takes {}", found->path, found->method)};
  }
  return *found;
}

}  // namespace heddle::detail::web
