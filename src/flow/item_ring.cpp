#include <heddle/flow/item_ring.hpp>

#include <bit>
#include <initializer_list>

namespace heddle::detail {

item_ring::~item_ring() {
  for (std::size_t position = popped(); position != pushed(); ++position) type_.destroy(at(position, type_.size));
  ::operator delete(memory_, type_.alignment);
}

void item_ring::push(void* source, item_mover move_to) noexcept {
  move_to(at(pushed(), type_.size), source);
  tail_.position.store(pushed() + 1, relaxed);
}

void item_ring::pop(void* place) noexcept {
  void* const first = at(popped(), type_.size);
  type_.move_to(place, first);
  type_.destroy(first);
  head_.position.store(popped() + 1, relaxed);
}

void item_ring::reserve(std::size_t count) {
  if (count <= slots_) return;
  item_ring larger{type_};
  larger.slots_ = std::bit_ceil(count);
  larger.memory_ = static_cast<std::byte*>(::operator new(larger.slots_ * type_.size, type_.alignment));
  larger.head_.position.store(popped(), relaxed);
  larger.tail_.position.store(popped(), relaxed);
  for (std::size_t position = popped(); position != pushed(); ++position)
    larger.push(at(position, type_.size), type_.move_to);
  swap(larger);
}

void item_ring::swap(item_ring& other) noexcept {
  for (end item_ring::* const side : {&item_ring::head_, &item_ring::tail_}) {
    const std::size_t own = (this->*side).position.load(relaxed);
    (this->*side).position.store((other.*side).position.load(relaxed), relaxed);
    (other.*side).position.store(own, relaxed);
    (this->*side).forget_limit();
    (other.*side).forget_limit();
  }
  std::swap(slots_, other.slots_);
  std::swap(memory_, other.memory_);
}

}  // namespace heddle::detail
