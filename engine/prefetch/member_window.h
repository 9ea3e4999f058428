// Keeps a crawl ahead of a program that opens the members of a group in order.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "engine/prefetch/crawl.h"

namespace h5jet::engine {

// The window starts with the next members' headers, and adds their data once the program reads some. It widens with
// each member that is opened. Whatever the program uses of a member is added twice to the crawl's allowance, so the
// bytes that are fetched in vain stay below the first allowance plus those used. For calling threads only.
class MemberWindow {
 public:
  explicit MemberWindow(std::shared_ptr<Crawl> crawl) : crawl_(std::move(crawl)) {}
  MemberWindow(const MemberWindow&) = delete;
  MemberWindow& operator=(const MemberWindow&) = delete;
  ~MemberWindow() {
    while (!slots_.empty()) pass_member(std::exchange(opens_, 0) > 0);
  }

  // How many of the group's first members `set_members` should be given now. 0 if it has enough.
  [[nodiscard]] std::size_t members_wanted() const;
  // The addresses of their headers, in order. `is_all` says that the group has no more.
  void set_members(std::vector<std::uint64_t> addresses, bool is_all, cache::Reservation memory);
  [[nodiscard]] std::size_t members_known() const { return members_.size(); }
  static constexpr std::size_t kBytesPerMember = 48;  // for that reservation

  // False if it is not a known member.
  bool opened(std::uint64_t address);

  // Whether this is the member that was opened last, and its data has not been read yet.
  [[nodiscard]] bool awaits_read(std::uint64_t address) const;
  // The program reads that member. It will probably want the same of the next ones.
  void read(metadata::Goal goal);

 private:
  struct Slot {
    Crawl::WalkPtr header;
    Crawl::WalkPtr data;
  };

  [[nodiscard]] std::size_t width() const;
  void pass_member(bool used) noexcept;
  void advance();

  const std::shared_ptr<Crawl> crawl_;
  const metadata::GoalPtr header_goal_ = std::make_shared<const metadata::Goal>(metadata::goal::Header{});
  metadata::GoalPtr data_goal_;
  std::vector<std::uint64_t> members_;
  std::unordered_map<std::uint64_t, std::size_t> positions_;
  cache::Reservation memory_;
  bool has_all_members_ = false;

  std::deque<Slot> slots_;    // from `position_` on
  std::size_t position_ = 0;  // of the member that was opened last
  std::size_t opens_ = 0;
  bool was_read_ = false;  // that member
};

}  // namespace h5jet::engine
