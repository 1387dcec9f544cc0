#pragma once

#include <unistd.h>

#include "client/child_process.hpp"
#include "console/console_fixture.hpp"
#include "support/temporary_folder.hpp"

namespace heddle::testing {

/// The number after `lead` in the first line of a program's output that has it.
inline int port_announced(control_plane::child_process& program, const std::string& lead) {
  std::string seen;
  for (std::string line = program.read_line(); !line.empty(); line = program.read_line()) {
    if (const auto place = line.find(lead); place != std::string::npos)
      return std::stoi(line.substr(place + lead.size()));
    seen += line;
  }
  throw test_error{"the program did not start: " + seen};
}

/// Headless Chromium, driven through WebDriver, which gives it an empty profile.
class browser {
 public:
  browser() {
    json flags{"--headless",
               "--disable-gpu",
               "--disable-quic",
               "--no-first-run",
               "--disable-background-networking",
               "--disable-component-update",
               "--disable-sync",
               "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
               "--window-size=1400,1600"};
    if (::geteuid() == 0) flags.push_back("--no-sandbox");
    json wanted;
    wanted["goog:chromeOptions"] = {{"args", flags}, {"prefs", {{"download.default_directory", files / "downloads"}}}};
    wanted["goog:loggingPrefs"]["browser"] = "ALL";
    session_ += "/" + command("", {{"capabilities", {{"alwaysMatch", wanted}}}})["sessionId"].get<std::string>();
  }
  browser(const browser&) = delete;
  ~browser() { driver_client_.remove(session_); }

  void open(const std::string& url) { command("/url", {{"url", url}}); }
  void click(const std::string& selector) { command(element(selector) + "/click", json::object()); }
  /// Replaces a field's text. A final "\n" presses Enter.
  void type(const std::string& selector, const std::string& text) {
    command(element(selector) + "/value", {{"text", "\uE009a\uE000" + text}});  // Control-A first.
  }
  json evaluate(const std::string& expression) {
    return command("/execute/sync", {{"script", "return " + expression}, {"args", json::array()}});
  }
  std::string text_of(const std::string& selector) {
    return evaluate("document.querySelector(" + json(selector).dump() + ")?.textContent ?? ''");
  }
  /// Waits for the text to appear.
  ::testing::AssertionResult shows(const std::string& selector, const std::string& text) {
    const auto is_there = [&] {
      std::this_thread::sleep_for(20ms);
      return text_of(selector).contains(text);
    };
    return ::testing::AssertionResult{eventually(is_there)} << selector << " has: " << text_of(selector);
  }
  /// Script errors, refused requests and breaches of the page's policy since the last call.
  json complaints() { return command("/se/log", {{"type", "browser"}}); }

  temporary_folder files;

 private:
  json command(const std::string& path, const json& arguments) {
    const auto reply = driver_client_.post(session_ + path, arguments.dump(), {}, "application/json");
    if (reply.status != 200) throw test_error{path + ": " + reply.body};
    return json::parse(reply.body)["value"];
  }

  std::string element(const std::string& selector) {
    evaluate("document.querySelector(" + json(selector).dump() + ").scrollIntoView({block: 'center'})");
    return "/element/" +
           command("/element", {{"using", "css selector"}, {"value", selector}}).front().get<std::string>();
  }

  control_plane::child_process driver_{{"chromedriver", "--port=0"}};
  web_client driver_client_{port_announced(driver_, "successfully on port ")};
  std::string session_ = "/session";
};

}  // namespace heddle::testing
