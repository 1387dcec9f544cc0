#pragma once

#include <heddle/heddle.hpp>
#include <vector>

#include "modules/kv_store.hpp"
#include "resp/reply_sender.hpp"
#include "resp/request_reader.hpp"

namespace control_plane::resp {

/// Consecutive key-value commands of a pipeline, gathered so that each shard is called once for all of them.
class kv_batch {
 public:
  /// The command's text must live until `run()` has ended.
  void add(kv_operation::verb action, request command);

  [[nodiscard]] bool empty() const { return operations_.empty(); }
  [[nodiscard]] bool full() const { return operations_.size() >= enough_operations; }

  /// Applies the commands, writes their replies in order and empties the batch.
  heddle::task<> run(kv_store& store, reply_sender& sender);

 private:
  static constexpr std::size_t enough_operations = 1024;

  std::vector<kv_operation> operations_;
  std::vector<std::size_t> command_sizes_;  // Operations in each command: one, or as many as DEL has keys.
};

}  // namespace control_plane::resp
