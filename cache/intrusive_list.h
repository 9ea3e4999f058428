// A doubly linked list threaded through its items, oldest first, so that no operation allocates.
#pragma once

namespace h5jet::cache {

// An item has one of these for each list that it can be in.
template <typename Item>
struct Link {
  Item* older = nullptr;
  Item* newer = nullptr;
};

template <typename Item, Link<Item> Item::* link>
class IntrusiveList {
 public:
  [[nodiscard]] Item* oldest() const noexcept { return oldest_; }
  [[nodiscard]] Item* newest() const noexcept { return newest_; }

  // The oldest item that `accepts` returns true for, or null.
  template <typename Predicate>
  [[nodiscard]] Item* oldest(const Predicate& accepts) const {
    Item* item = oldest_;
    while (item != nullptr && !accepts(*item)) item = (item->*link).newer;
    return item;
  }

  void push(Item& item) noexcept {
    item.*link = {.older = newest_};
    (newest_ != nullptr ? (newest_->*link).newer : oldest_) = &item;
    newest_ = &item;
  }

  void erase(Item& item) noexcept {
    const auto [older, newer] = item.*link;
    (older != nullptr ? (older->*link).newer : oldest_) = newer;
    (newer != nullptr ? (newer->*link).older : newest_) = older;
  }

 private:
  Item* oldest_ = nullptr;
  Item* newest_ = nullptr;
};

}  // namespace h5jet::cache
