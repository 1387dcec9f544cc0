#include <heddle/io/buffered_reader.hpp>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <system_error>
#include <utility>

#include "io/failure.hpp"

namespace heddle {

/// Marks the reader as in use for the length of one call.
class buffered_reader::turn {
 public:
  explicit turn(buffered_reader& reader) : in_use_{reader.in_use_} {
    if (std::exchange(in_use_, true)) throw std::logic_error{"two tasks use one buffered_reader at once"};
  }
  turn(const turn&) = delete;
  turn& operator=(const turn&) = delete;
  ~turn() { in_use_ = false; }

 private:
  bool& in_use_;
};

task<std::optional<std::string>> buffered_reader::read_until(std::string_view delimiter, std::size_t limit) {
  if (delimiter.empty()) throw std::invalid_argument{"read_until needs a delimiter that is not empty"};
  return read_record(std::string{delimiter}, limit, false);
}

task<std::optional<std::string>> buffered_reader::read_line(std::size_t limit) {
  return read_record("\n", limit, true);
}

task<std::optional<std::string>> buffered_reader::read_record(std::string delimiter, std::size_t limit, bool is_line) {
  const turn mine{*this};
  const auto check_length = [&](std::size_t length) {
    if (length > limit)
      fail(std::errc::message_size, "a record is over the limit of " + std::to_string(limit) + " bytes");
  };
  const auto take = [&](std::size_t length, std::size_t ending) {
    std::string_view text = buffered().substr(0, length);
    if (is_line && text.ends_with('\r')) text.remove_suffix(1);
    check_length(text.size());
    std::string record{text};
    consume(length + ending);
    return record;
  };

  const std::size_t longest_partial_ending = is_line ? 1 : delimiter.size() - 1;
  std::size_t searched = 0;  // No ending starts before this.
  do {
    const std::size_t found = buffered().find(delimiter, searched);
    if (found != std::string_view::npos) co_return take(found, delimiter.size());
    searched = buffered().size() - std::min(buffered().size(), longest_partial_ending);
    check_length(searched);
  } while (keep(co_await read_more(read_position::between_records)));

  if (buffered().empty()) co_return std::nullopt;
  if (!is_line) fail(std::errc::no_message, "the stream ended before the delimiter " + detail::quoted_input(delimiter));
  co_return take(buffered().size(), 0);
}

task<> buffered_reader::fill_to(std::size_t count) {
  const turn mine{*this};
  while (buffered().size() < count) {
    if (keep(co_await read_more())) continue;
    fail(std::errc::no_message,
         "the stream ended after " + std::to_string(buffered().size()) + " of " + std::to_string(count) + " bytes");
  }
}

task<std::string> buffered_reader::read_exactly(std::size_t count) {
  co_await fill_to(count);
  std::string record{buffered().substr(0, count)};
  consume(count);
  co_return record;
}

task<> buffered_reader::read_exactly(mutable_bytes destination) {
  co_await fill_to(destination.size());
  consume(buffered().copy(destination.data(), destination.size()));
}

task<std::size_t> buffered_reader::read_some(mutable_bytes destination) {
  const turn mine{*this};
  if (buffered().empty() || destination.size() == 0) co_return co_await stream_->read_some(destination);
  const std::size_t count = buffered().copy(destination.data(), destination.size());
  consume(count);
  co_return count;
}

task<bool> buffered_reader::fill() {
  const turn mine{*this};
  co_return keep(co_await read_more());
}

void buffered_reader::consume(std::size_t count) {
  if (count > buffered().size()) throw std::out_of_range{"cannot consume more bytes than a buffered_reader holds"};
  begin_ += count;
}

/// Makes room first. Bytes are moved only when at least as many were consumed, so the cost per byte is constant.
/// Bytes that are held begin a record; `if_empty` is the position without any.
detail::read_operation buffered_reader::read_more(read_position if_empty) {
  constexpr std::size_t usual_size = 4096;
  constexpr std::size_t largest_kept = std::size_t{256} * 1024;
  const std::size_t held = end_ - begin_;
  if (held <= begin_) {
    std::memmove(storage_.data(), storage_.data() + begin_, held);
    begin_ = 0;
    end_ = held;
  }
  if (held == 0 && storage_.size() > largest_kept) std::string{}.swap(storage_);
  if (storage_.size() - end_ < usual_size / 4) storage_.resize(std::max(usual_size, storage_.size() * 2));
  return stream_->read_some({storage_.data() + end_, storage_.size() - end_},
                            held == 0 ? if_empty : read_position::inside_record);
}

bool buffered_reader::keep(std::size_t received) noexcept {
  end_ += received;
  return received != 0;
}

void buffered_reader::fail(std::errc code, const std::string& cause) const {
  throw detail::io_failure(static_cast<int>(code), "read from", stream_->peer().to_string() + " (" + cause + ")");
}

}  // namespace heddle
