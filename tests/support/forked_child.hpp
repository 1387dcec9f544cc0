#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <system_error>

namespace heddle::testing {

/// Runs `child` in a process of its own, and `meanwhile` here with its id. Gives what `child` returned, or minus the
/// signal that ended it, which is `SIGALRM` if it took a minute.
inline int status_of_child(const std::function<int()>& child, const std::function<void(pid_t)>& meanwhile = {}) {
  const pid_t id = ::fork();
  if (id < 0) throw std::system_error{errno, std::generic_category(), "fork"};
  if (id == 0) {
    ::alarm(60);
    ::_exit(child());
  }
  if (meanwhile) meanwhile(id);
  int status = -1;
  ::waitpid(id, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

}  // namespace heddle::testing
