#include "faults/injection.hpp"

#include <netdb.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <system_error>

namespace heddle::fault_tests {
namespace {

// Relaxed, so that counting hides no race from ThreadSanitizer.
constexpr auto unordered = std::memory_order_relaxed;
constinit std::atomic<resource> scarce_resource{};
constinit std::atomic<long> until_plenty{0};  ///< Requests to go until the shortage is over.
constinit std::atomic<long> refusals{0};      ///< How many of the last of those fail.
constinit std::atomic<const char*> refused{nullptr};

bool refuses(resource wanted, const char* request) noexcept {
  if (until_plenty.load(unordered) <= 0 || scarce_resource.load(unordered) != wanted) return false;
  const long left = until_plenty.fetch_sub(1, unordered);
  if (left <= 0 || left > refusals.load(unordered)) return false;
  const char* none = nullptr;
  refused.compare_exchange_strong(none, request, unordered);
  return true;
}

void* allocate(std::size_t size, std::size_t alignment) {
  void* block = nullptr;
  if (refuses(resource::memory, "operator new") || ::posix_memalign(&block, alignment, size) != 0)
    throw std::bad_alloc{};
  return block;
}

}  // namespace

shortage::shortage(resource scarce, long spared, long length) noexcept {
  scarce_resource = scarce;
  refused = nullptr;
  refusals = length;
  until_plenty = spared + length;
}

shortage::~shortage() { until_plenty = 0; }

const char* shortage::first_refused() noexcept { return refused; }

// tests/faults/CMakeLists.txt has the linker send the library's calls here. Each takes at most six integers or
// pointers, which both supported processors pass in registers, so one signature serves.
#define HEDDLE_FAILING(name, kind, error, answer)                                 \
  extern "C" long __real_##name(long, long, long, long, long, long);              \
  extern "C" long __wrap_##name(long a, long b, long c, long d, long e, long f) { \
    if (!refuses(resource::kind, #name)) return __real_##name(a, b, c, d, e, f);  \
    errno = error;                                                                \
    return answer;                                                                \
  }

HEDDLE_FAILING(mmap, memory, ENOMEM, -1)
HEDDLE_FAILING(accept4, system_calls, EMFILE, -1)
HEDDLE_FAILING(bind, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(connect, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(epoll_create1, system_calls, EMFILE, -1)
HEDDLE_FAILING(epoll_ctl, system_calls, ENOMEM, -1)
HEDDLE_FAILING(epoll_pwait2, system_calls, EINTR, -1)
HEDDLE_FAILING(epoll_wait, system_calls, EINTR, -1)
HEDDLE_FAILING(eventfd, system_calls, EMFILE, -1)
HEDDLE_FAILING(fstat, system_calls, ENOMEM, -1)
HEDDLE_FAILING(fsync, system_calls, EIO, -1)
HEDDLE_FAILING(getaddrinfo, system_calls, EMFILE, EAI_SYSTEM)
HEDDLE_FAILING(getsockname, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(getsockopt, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(io_uring_queue_init_params, system_calls, ENOMEM, -ENOMEM)
HEDDLE_FAILING(io_uring_register_ring_fd, system_calls, ENOMEM, -ENOMEM)
HEDDLE_FAILING(io_uring_submit, system_calls, ENOMEM, -ENOMEM)
HEDDLE_FAILING(io_uring_submit_and_get_events, system_calls, EAGAIN, -EAGAIN)
HEDDLE_FAILING(io_uring_submit_and_wait, system_calls, EINTR, -EINTR)
HEDDLE_FAILING(io_uring_submit_and_wait_timeout, system_calls, EINTR, -EINTR)
HEDDLE_FAILING(listen, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(open, system_calls, EMFILE, -1)
HEDDLE_FAILING(sched_getaffinity, system_calls, ENOMEM, -1)
HEDDLE_FAILING(setsockopt, system_calls, ENOBUFS, -1)
HEDDLE_FAILING(socket, system_calls, EMFILE, -1)
HEDDLE_FAILING(socketpair, system_calls, EMFILE, -1)

// A change of an existing descriptor's mask needs nothing that could run out.
extern "C" int __real_signalfd(int descriptor, const void* mask, int flags);
extern "C" int __wrap_signalfd(int descriptor, const void* mask, int flags) {
  if (descriptor != -1 || !refuses(resource::system_calls, "signalfd")) return __real_signalfd(descriptor, mask, flags);
  errno = EMFILE;
  return -1;
}

// std::thread::_M_start_thread, since libstdc++'s own call of pthread_create is out of the linker's reach.
extern "C" void __real__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(void*,
                                                                                                             void*,
                                                                                                             void*);
extern "C" void __wrap__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(
    void* thread, void* state, void* unused) {
  if (refuses(resource::threads, "pthread_create")) throw std::system_error{EAGAIN, std::generic_category()};
  __real__ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE(thread, state, unused);
}

}  // namespace heddle::fault_tests

// A sanitizer replaces every form, so each that may meet one of these is replaced here.
// NOLINTBEGIN(misc-new-delete-overloads)
using heddle::fault_tests::allocate;
void* operator new(std::size_t size) { return allocate(size, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t size, std::align_val_t to) {
  return allocate(size, std::max(sizeof size, std::size_t(to)));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }
// NOLINTEND(misc-new-delete-overloads)
