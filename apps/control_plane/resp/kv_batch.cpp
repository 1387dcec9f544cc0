#include "resp/kv_batch.hpp"

namespace control_plane::resp {
namespace {

void write_result(std::span<const kv_operation> command, reply_writer& replies) {
  const kv_operation& first = command.front();
  switch (first.failure) {
    case kv_operation::fault::not_an_integer:
      return replies.error("value is not an integer or out of range");
    case kv_operation::fault::overflow:
      return replies.error("increment or decrement would overflow");
    case kv_operation::fault::none:
      break;
  }
  if (first.action == kv_operation::verb::set) return replies.status("OK");
  if (first.action == kv_operation::verb::get) return first.found ? replies.bulk(*first.found) : replies.null();

  std::int64_t total = 0;
  for (const kv_operation& operation : command) total += operation.number;
  replies.integer(total);
}

}  // namespace

void kv_batch::add(kv_operation::verb action, request command) {
  const std::size_t before = operations_.size();
  if (action == kv_operation::verb::set) {
    operations_.push_back({.action = action, .key = command[1], .new_value = command[2]});
  } else {
    for (const std::string_view key : command.subspan(1)) operations_.push_back({.action = action, .key = key});
  }
  command_sizes_.push_back(operations_.size() - before);
}

heddle::task<> kv_batch::run(kv_store& store, reply_sender& sender) {
  co_await store.apply(operations_);
  std::span<const kv_operation> rest = operations_;
  for (const std::size_t size : command_sizes_) {
    write_result(rest.first(size), sender.replies());
    rest = rest.subspan(size);
    if (sender.crowded()) co_await sender.make_room();
  }
  operations_.clear();
  command_sizes_.clear();
}

}  // namespace control_plane::resp
