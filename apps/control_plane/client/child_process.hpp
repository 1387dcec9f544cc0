#pragma once

#include <sys/types.h>

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace control_plane {

/// A running program, with its standard output and error captured. It does not outlive this object, or the thread
/// that started it.
class child_process {
 public:
  struct ending {
    int status;  // The exit code, or 128 plus the signal that ended it.
    std::string output;
  };

  explicit child_process(std::vector<std::string> arguments);
  child_process(const child_process&) = delete;
  child_process& operator=(const child_process&) = delete;
  ~child_process();

  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const;

  /// The next line with its line end, or less once the output has ended.
  std::string read_line();

  /// Waits for the end, and returns the output not read yet.
  ending wait();

 private:
  pid_t id_ = -1;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> output_{nullptr, std::fclose};
};

/// The control plane's real binary, listening on a free loopback port.
class server_process : public child_process {
 public:
  static const char* binary();

  explicit server_process(std::vector<std::string> flags);

  [[nodiscard]] int port() const { return port_; }

 private:
  int port_ = 0;
};

}  // namespace control_plane
