#pragma once

#include <heddle/core/compiler.hpp>

namespace heddle::detail {

/// What an item of an `intrusive_list` derives from. A copy starts unlinked.
class list_link {
 public:
  list_link() noexcept = default;
  list_link(const list_link& /*other*/) noexcept {}
  list_link& operator=(const list_link&) = delete;

  [[nodiscard]] bool is_linked() const noexcept { return next_ != nullptr; }

  void unlink() noexcept {
    previous_->next_ = next_;
    next_->previous_ = previous_;
    next_ = nullptr;
  }

 private:
  template <class>
  friend class intrusive_list;

  list_link* next_ = nullptr;
  list_link* previous_ = nullptr;
};

/// A queue of items that it does not own, with removal from anywhere and no allocation.
template <class Item>
class intrusive_list : pinned {
 public:
  intrusive_list() noexcept { ends_.next_ = ends_.previous_ = &ends_; }

  [[nodiscard]] bool empty() const noexcept { return ends_.next_ == &ends_; }

  /// The first item, or the one after `item`; null at the end.
  [[nodiscard]] Item* first() const noexcept { return item_at(ends_.next_); }
  [[nodiscard]] Item* after(const list_link& item) const noexcept { return item_at(item.next_); }
  [[nodiscard]] Item* before(const list_link& item) const noexcept { return item_at(item.previous_); }

  void insert_before(list_link& place, list_link& item) noexcept { link_before(place, item); }
  void push_back(list_link& item) noexcept { link_before(ends_, item); }
  void push_front(list_link& item) noexcept { link_before(*ends_.next_, item); }

  Item* pop_front() noexcept {
    Item* item = first();
    if (item != nullptr) ends_.next_->unlink();
    return item;
  }

  /// Calls `visit` on each item. It may unlink the item that it is given.
  template <class Visit>
  void for_each(Visit visit) const {
    for (Item* item = first(); item != nullptr;) {
      Item* next = after(*item);
      visit(*item);
      item = next;
    }
  }

 private:
  static void link_before(list_link& place, list_link& item) noexcept {
    item.next_ = &place;
    item.previous_ = place.previous_;
    place.previous_->next_ = &item;
    place.previous_ = &item;
  }

  Item* item_at(list_link* link) const noexcept { return link == &ends_ ? nullptr : static_cast<Item*>(link); }

  list_link ends_;
};

}  // namespace heddle::detail
