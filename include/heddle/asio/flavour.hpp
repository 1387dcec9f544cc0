#pragma once

// Chooses between the two Asios. Standalone Asio defines ASIO_STANDALONE itself, so including it first selects it.
// All that depends on the choice lies in the inline namespace HEDDLE_ASIO_FLAVOUR, so one program can hold both.

#include <utility>  // Older Asios use it without including it.

#if defined(ASIO_STANDALONE) || !__has_include(<boost/asio/version.hpp>)

#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detail/reactor.hpp>
#include <asio/detail/scheduler_thread_info.hpp>
#include <asio/dispatch.hpp>
#include <asio/io_context.hpp>
#include <asio/multiple_exceptions.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/version.hpp>

#define HEDDLE_ASIO_FLAVOUR standalone_asio
#define HEDDLE_ASIO_NAMESPACE asio
#define HEDDLE_ASIO_VERSION ASIO_VERSION
#ifndef ASIO_NO_TYPEID
#define HEDDLE_ASIO_HAS_TYPEID
#endif
#ifdef ASIO_HAS_CO_AWAIT
#define HEDDLE_ASIO_HAS_AWAITABLE
#endif

#if !defined(ASIO_HAS_EPOLL) || defined(ASIO_HAS_IO_URING_AS_DEFAULT)
#error "heddle: a loop serves Asio's epoll reactor, so do not define ASIO_DISABLE_EPOLL"
#endif

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {
inline constexpr const char* asio_name = "standalone Asio";
using asio_error_code = ::asio::error_code;
using asio_system_error = ::asio::system_error;
}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR

#else

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler_thread_info.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/version.hpp>
#include <boost/system/system_error.hpp>

#define HEDDLE_ASIO_FLAVOUR boost_asio
#define HEDDLE_ASIO_NAMESPACE boost::asio
#define HEDDLE_ASIO_VERSION BOOST_ASIO_VERSION
#ifndef BOOST_ASIO_NO_TYPEID
#define HEDDLE_ASIO_HAS_TYPEID
#endif
#ifdef BOOST_ASIO_HAS_CO_AWAIT
#define HEDDLE_ASIO_HAS_AWAITABLE
#endif

#if !defined(BOOST_ASIO_HAS_EPOLL) || defined(BOOST_ASIO_HAS_IO_URING_AS_DEFAULT)
#error "heddle: a loop serves Asio's epoll reactor, so do not define BOOST_ASIO_DISABLE_EPOLL"
#endif

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {
inline constexpr const char* asio_name = "Boost.Asio";
using asio_error_code = ::boost::system::error_code;
using asio_system_error = ::boost::system::system_error;
}  // namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR

#endif

static_assert(HEDDLE_ASIO_VERSION >= 102200, "heddle: this needs Asio 1.22 or Boost 1.78, or later");

namespace heddle::detail::inline HEDDLE_ASIO_FLAVOUR {
namespace net = ::HEDDLE_ASIO_NAMESPACE;
}
