#include <string>

#include <heddle/heddle.hpp>

heddle::task<> work();

// expect: start a task with spawn
void post_a_task(heddle::loop& io) { io.post(work()); }

// expect: post would drop the task
void post_a_coroutine(heddle::loop& io) {
  io.post([]() -> heddle::task<> { co_return; });
}

// expect: write heddle::label
void name_with_a_string(heddle::loop& io, const std::string& name) {
  io.post(name, [] {});
}

// expect: choose with next
void spawn_on_a_loop_pool(heddle::loop_pool& shards) { heddle::spawn(shards, work()); }

// expect: size is an option
void size_a_pool_like_a_loop_pool() { const heddle::pool cpu{"cpu", 4}; }

// expect: name must not be empty
void leave_a_lane_unnamed(heddle::loop& io) { heddle::lanes<heddle::lane<"", int>> threads{io}; }

// expect: two lanes have the same name
void name_two_lanes_alike(heddle::loop& io) {
  heddle::lanes<heddle::lane<"a", int>, heddle::lane<"a", long>> threads{io};
}

// expect: each lives in exactly one lane
void put_a_module_in_two_lanes(heddle::loop& io) {
  heddle::lanes<heddle::lane<"a", int>, heddle::lane<"b", int>> threads{io};
}

// expect: cannot return a reference
void return_a_reference_from_a_module(heddle::loop& io) {
  static_cast<void>(heddle::owned<int>{io}.call([](int& value) -> int& { return value; }));
}

// expect: return or keep the owned
heddle::module_ref<int> return_a_reference_for_the_owner(heddle::loop& io) {
  heddle::owned<int> module{io};
  return module;
}

struct header {
  char bytes[4];
};

// expect: pass_a_const_char_array_as_std_span
void write_an_array_that_may_end_in_zero(heddle::tcp_stream& stream, const header& head) {
  static_cast<void>(stream.write_all(head.bytes));
}

// expect: this_array_is_no_literal
void write_a_constant_that_ends_in_zero(heddle::tcp_stream& stream) {
  static constexpr header head{{0, 0, 1, 0}};
  static_cast<void>(stream.write_all("head", head.bytes));
}

// expect: a pointer and a size go in braces
void write_a_pointer_and_a_size(heddle::tcp_stream& stream, char* data) {
  static_cast<void>(stream.write_all(data, 4));
}

// expect: a character is not a buffer
void write_a_character(heddle::tcp_stream& stream) { static_cast<void>(stream.write_all("line", '\n')); }

// expect: nothing is written until this is awaited
void forget_to_await_a_write(heddle::tcp_stream& stream) { stream.write_all("line"); }

// expect: serve needs a handler
void serve_without_a_stream(heddle::loop& io) { static_cast<void>(heddle::serve(io, heddle::tcp_listener{}, work)); }

// expect: cannot be a mutable lambda
void serve_with_a_mutable_lambda(heddle::loop& io) {
  const auto counting = [count = 0](heddle::tcp_stream) mutable { return ++count, work(); };
  static_cast<void>(heddle::serve(io, heddle::tcp_listener{}, counting));
}
