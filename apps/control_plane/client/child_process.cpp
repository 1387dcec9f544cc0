#include "client/child_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>

namespace control_plane {
namespace {

std::vector<std::string> server_command(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {server_process::binary(), "--port", "0"});
  return flags;
}

}  // namespace

child_process::child_process(std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error{errno, std::generic_category(), "pipe"};
  output_.reset(::fdopen(ends[0], "r"));
  id_ = ::fork();
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(ends[1], STDOUT_FILENO);
    ::dup2(ends[1], STDERR_FILENO);
    ::execvp(pointers[0], pointers.data());
    ::perror(pointers[0]);
    ::_exit(127);
  }
  const int error = errno;
  ::close(ends[1]);
  if (id_ < 0) throw std::system_error{error, std::generic_category(), "fork"};
}

child_process::~child_process() {
  if (id_ < 0) return;
  signal(SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

void child_process::signal(int number) const {
  if (id_ > 0) ::kill(id_, number);
}

std::string child_process::read_line() {
  std::string line;
  while (!line.ends_with('\n')) {
    const int c = std::fgetc(output_.get());
    if (c == EOF) break;
    line += static_cast<char>(c);
  }
  return line;
}

child_process::ending child_process::wait() {
  if (id_ < 0) throw std::logic_error{"the child process has been waited for already"};
  std::string output;
  for (std::string line = read_line(); !line.empty(); line = read_line()) output += line;
  int status = 0;
  ::waitpid(std::exchange(id_, -1), &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), std::move(output)};
}

const char* server_process::binary() { return CONTROL_PLANE_BINARY; }

server_process::server_process(std::vector<std::string> flags) : child_process{server_command(std::move(flags))} {
  constexpr std::string_view greeting = "listening on 127.0.0.1:";
  std::string line = read_line();
  // Loading a large table may be reported as a stall first.
  for (std::string earlier; !line.starts_with(greeting); line = read_line()) {
    if (line.empty()) throw std::runtime_error{"the server did not start: " + earlier};
    earlier += line;
  }
  port_ = std::stoi(line.substr(greeting.size()));
}

}  // namespace control_plane
