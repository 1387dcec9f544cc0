#include "harness/scraped.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <new>
#include <random>
#include <string_view>
#include <thread>

#include <heddle/console.hpp>

#include "harness/measure.hpp"
#include "tcp/sockets.hpp"

namespace bench {
namespace {

void scrape(std::uint16_t port) {
  constexpr std::string_view request = "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n";
  const int connection = connect_to_loopback(SOCK_STREAM, port);
  expect(write(connection, request.data(), request.size()) == std::ssize(request), "a scrape is sent");
  std::array<char, 16384> reply{};
  expect(read(connection, reply.data(), reply.size()) > 0 && std::string_view{reply.data(), 12} == "HTTP/1.1 200",
         "a scrape succeeds");
  while (read(connection, reply.data(), reply.size()) > 0) {
  }
  close(connection);
}

struct scrape_control {
  std::atomic<std::uint16_t> port;
  std::atomic<bool> is_warm;
  std::atomic<bool> stopping;
};

double sample_while_scraped(const sampler& take, effort amount) {
  constexpr std::chrono::milliseconds step{1};
  scrape_control& control = *new (shared_memory(sizeof(scrape_control))) scrape_control{};
  child_process scraper{[&] {
    while (control.port == 0) std::this_thread::sleep_for(step);
    scrape(control.port);
    control.is_warm = true;
    // A random phase gives a sample of any length its fair share of scrapes.
    for (auto due = wall_clock::now() + step * (std::random_device{}() % 1000);; due += 1000 * step) {
      std::this_thread::sleep_until(due);
      if (control.stopping) return;
      scrape(control.port);
    }
  }};
  const heddle::console console;
  control.port = console.port();
  while (!control.is_warm) std::this_thread::sleep_for(step);
  const double cost = take(amount);
  control.stopping = true;
  scraper.join();
  return cost;
}

}  // namespace

row scraped(const row& plain) {
  row made = plain;
  made.heddle = [take = plain.heddle](effort amount) { return sample_while_scraped(take, amount); };
  made.peer_name = "no console";
  made.peer = plain.heddle;
  made.goal = share_of_peer(1.03);
  return made;
}

}  // namespace bench
