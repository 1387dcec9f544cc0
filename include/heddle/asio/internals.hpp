#pragma once

#include <heddle/asio/flavour.hpp>

// Asio has no public way to take a ready handler without running it, or to share its wait with another event loop.
// These are all the non-public members that the engine needs for that; an Asio that renames one fails to compile here.
// They are named in explicit instantiations, where C++ checks no access.
namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR::internals {

using scheduler = net::detail::scheduler;
using reactor = net::detail::epoll_reactor;
using operation = net::detail::scheduler_operation;
using operation_queue = net::detail::op_queue<operation>;
using thread_state = net::detail::scheduler_thread_info;
using running_contexts = net::detail::call_stack<net::detail::thread_context, net::detail::thread_info_base>;

template <class Key, auto Member>
struct exposure {
  friend constexpr auto member_for(Key /*key*/) noexcept { return Member; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define HEDDLE_ASIO_EXPOSE(accessor, owner, member)            \
  struct accessor##_key {                                      \
    friend constexpr auto member_for(accessor##_key) noexcept; \
  };                                                           \
  template struct exposure<accessor##_key, &owner::member>;    \
  inline auto& accessor(owner& object) noexcept { return object.*member_for(accessor##_key{}); }
// NOLINTEND(bugprone-macro-parentheses)

HEDDLE_ASIO_EXPOSE(mutex_of, scheduler, mutex_)  // Guards the next four.
HEDDLE_ASIO_EXPOSE(shared_queue_of, scheduler, op_queue_)
HEDDLE_ASIO_EXPOSE(task_of, scheduler, task_)
HEDDLE_ASIO_EXPOSE(is_task_interrupted, scheduler, task_interrupted_)
HEDDLE_ASIO_EXPOSE(is_stopped, scheduler, stopped_)
HEDDLE_ASIO_EXPOSE(descriptor_of, reactor, epoll_fd_)
HEDDLE_ASIO_EXPOSE(events_of, operation, task_result_)

#undef HEDDLE_ASIO_EXPOSE

}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR::internals
