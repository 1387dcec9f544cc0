#include <heddle/asio/errors.hpp>

#include <heddle/core/arm_group.hpp>

namespace heddle::detail {

void throw_aborted(std::size_t bytes_transferred) {
  if (bytes_transferred == 0) throw_cancelled();
  // Only `with_timeout` cancels a lone arm for reasons of its own. It passes an error on, but would drop the count
  // with a cancellation.
  const arm_group* const group = this_runner->current->group;
  if (group != nullptr && group->arms().size() == 1 && !group->parent().is_cancelled()) {
    throw transfer_timed_out{bytes_transferred};
  }
  throw transfer_cancelled{bytes_transferred};
}

void throw_abandoned() {
  throw_if_cancelled();
  throw executor_stopped{"an Asio operation was dropped unfinished, as happens when its loop or io_context has ended"};
}

}  // namespace heddle::detail
