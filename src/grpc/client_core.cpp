#include "grpc/client_core.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "core/platform.hpp"
#include "grpc/chaos.hpp"
#include "grpc/completion.hpp"

namespace heddle {
namespace detail::rpc {
namespace {

/// Clients take turns at a few pollers. Those start on first need and never end, so a call can outlive anything.
grpc::CompletionQueue& next_client_queue() {
  static std::mutex mutex;
  static auto& queues = *new std::vector<grpc::CompletionQueue*>(usual_poller_count());
  static std::size_t turn = 0;

  const std::scoped_lock lock{mutex};
  const std::size_t index = turn++ % queues.size();
  if (queues[index] == nullptr) {
    auto queue = std::make_unique<grpc::CompletionQueue>();
    start_thread(fmt::format("grpc-client-{}", index), [&queue = *queue] { completion::poll(queue); }).detach();
    queues[index] = queue.release();
  }
  return *queues[index];
}

}  // namespace

client_core::client_core(std::shared_ptr<grpc::ChannelInterface> channel)
    : stub{std::move(channel)}, queue{next_client_queue()} {}

method_counters& client_core::counters_of(const method_info& method) {
  const std::scoped_lock lock{mutex_};
  return counters_.try_emplace(method.name(), "client", method.name()).first->second;
}

rpc_stats client_core::stats() const {
  const std::scoped_lock lock{mutex_};
  rpc_stats all;
  for (const auto& [name, counters] : counters_) all.methods.push_back(counters.read());
  return all;
}

clock::time_point deadline_for(const rpc_options& options) {
  const clock::time_point own = options.timeout ? options.timeout->after(clock::now()) : no_deadline;
  const clock::time_point* const inherited = served_deadline.get();
  // Clean-up must be able to make calls after the deadline that caused it.
  return inherited != nullptr && !acting_fiber()->in_cleanup ? std::min(own, *inherited) : own;
}

void set_up(grpc::ClientContext& context, const rpc_options& options, clock::time_point deadline) {
  if (deadline != no_deadline) context.set_deadline(to_grpc(deadline));
  if (options.wait_for_ready) context.set_wait_for_ready(true);
  if (options.prepare) options.prepare(context);
}

}  // namespace detail::rpc

rpc_client::rpc_client(std::shared_ptr<grpc::ChannelInterface> channel) {
  if (!channel) throw std::invalid_argument{"heddle: an rpc_client needs a channel, as from grpc::CreateChannel"};
  detail::rpc::prepare_process();
  core_ = std::make_shared<detail::rpc::client_core>(std::move(channel));
}

rpc_stats rpc_client::stats() const { return core_->stats(); }

}  // namespace heddle
