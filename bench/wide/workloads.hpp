#pragma once

// What the two sides of the wide rows share. A `Loop` is as in loop/workloads.hpp.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "loop/workloads.hpp"
#include "tcp/client.hpp"

namespace bench::workload {

constexpr std::size_t small_capture = 128;
constexpr std::size_t large_capture = 2048;
constexpr std::size_t small_frame = 4096;
constexpr std::size_t large_frame = 65536;
constexpr std::size_t churn_message_size = 64;
constexpr std::size_t largest_datagram = 65536;
constexpr auto short_limit = 200us;

/// Makes the compiler keep all of an object.
inline void keep_whole(const void* object) { asm volatile("" : : "r"(object) : "memory"); }

/// Posts handlers that each own `Size` bytes, a thousand at a time, from the loop itself or from this thread.
template <class Loop, std::size_t Size, bool IsLocal>
double capture_of(effort amount) {
  constexpr std::size_t batch_size = 1'000;
  const std::size_t batches = amount.count(200);
  Loop loop;
  return warm_nanoseconds_each(batches * batch_size, [&] {
    for (std::size_t batch = 0; batch < batches; ++batch) {
      tally runs{batch_size};
      const auto post_batch = [&] {
        std::array<char, Size - sizeof(tally*)> cargo{};
        cargo.back() = 1;
        keep_whole(&cargo);
        for (std::size_t i = 0; i < batch_size; ++i) {
          loop.post([&runs, cargo] {
            if (cargo.back() == 1) runs.add();
          });
        }
      };
      if constexpr (IsLocal) {
        loop.post(post_batch);
      } else {
        post_batch();
      }
      runs.wait(loop);
    }
  });
}

template <class Loop, bool IsLocal>
double capture(effort amount, std::size_t size) {
  return size == small_capture ? capture_of<Loop, small_capture, IsLocal>(amount)
                               : capture_of<Loop, large_capture, IsLocal>(amount);
}

template <class Loop>
double producers(effort amount, std::size_t threads) {
  const std::size_t share = amount.count(512'000 / threads);
  Loop loop;
  return warm_nanoseconds_each(share * threads, [&] {
    tally runs{share * threads};
    std::vector<std::jthread> posters;
    for (std::size_t thread = 0; thread < threads; ++thread) {
      posters.emplace_back([&] {
        for (std::size_t i = 0; i < share; ++i) loop.post([&runs] { runs.add(); });
      });
    }
    runs.wait(loop);
  });
}

/// The CPU time that other threads use for each operation while this one runs `drive`, after a run to warm up.
inline double others_cpu_each(std::size_t operations, const std::function<void()>& drive) {
  const auto used_by_others = [] { return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_time(CLOCK_THREAD_CPUTIME_ID); };
  drive();
  const auto before = used_by_others();
  drive();
  return nanoseconds_each(used_by_others() - before, operations);
}

/// Has `tasks` tasks on `loop` each do a step many times. `start(steps, done)` starts one, which adds to `done` for
/// each step that gives the right result. Gives the CPU time of a step.
template <class Loop>
double steps_of_tasks(Loop& loop, std::size_t tasks, std::size_t all_steps,
                      const std::function<void(std::size_t, tally&)>& start) {
  const std::size_t steps = std::max<std::size_t>(1, all_steps / tasks);
  return others_cpu_each(tasks * steps, [&] {
    tally done{tasks * steps};
    for (std::size_t i = 0; i < tasks; ++i) start(steps, done);
    done.wait(loop);
  });
}

/// Opens `at_once` connections to an echo server, sends a request on each, closes them, and starts over.
inline double churn(effort amount, std::uint16_t port, std::size_t at_once) {
  const std::size_t rounds = amount.count(1'024 / at_once);
  return others_cpu_each(rounds * at_once, [&] {
    for (std::size_t round = 0; round < rounds; ++round) {
      std::deque<echo_client> clients;
      for (std::size_t i = 0; i < at_once; ++i) clients.emplace_back(port, churn_message_size).send_request(round);
      for (echo_client& client : clients) client.check_reply();
    }
  });
}

/// Sends datagrams to an echo server, so few at a time that the kernel drops none.
inline double datagrams(effort amount, std::uint16_t port, std::size_t size) {
  constexpr std::size_t window = 8;
  const std::size_t rounds = amount.count(1'000);
  const int socket = connect_to_loopback(SOCK_DGRAM, port);
  std::vector<char> request(size);
  std::vector<char> reply(size);
  return others_cpu_each(rounds * window, [&] {
    for (std::size_t round = 0; round < rounds; ++round) {
      request.back() = static_cast<char>(round);
      for (std::size_t i = 0; i < window; ++i) {
        expect(send(socket, request.data(), size, 0) == std::ssize(request), "a datagram is sent");
      }
      for (std::size_t i = 0; i < window; ++i) {
        expect(recv(socket, reply.data(), size, 0) == std::ssize(reply) && reply == request, "a datagram comes back");
      }
    }
  });
}

/// A file of `size` bytes, all `filling`, that is in the page cache and has no name but `path()`.
class cached_file {
 public:
  static constexpr char filling = 'x';
  static constexpr std::size_t readers = 4;

  explicit cached_file(std::size_t size) : size_{size} {
    expect(stream_ != nullptr && write(descriptor(), std::string(size, filling).data(), size) == ssize_t(size),
           "a temporary file can be written");
  }

  [[nodiscard]] int descriptor() const { return fileno(stream_); }
  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor()); }
  [[nodiscard]] std::size_t reads(effort amount) const { return amount.count(400'000'000 / (size_ + 40'000)); }

 private:
  std::size_t size_;
  std::FILE* stream_ = std::tmpfile();  // Left for the end of the sample's process to close.
};

}  // namespace bench::workload
