#include "engine/prefetch/member_window.h"

#include <algorithm>

namespace h5jet::engine {
namespace {

constexpr std::size_t kMembersPerOpen = 16;
constexpr std::size_t kWidestWindow = 96;
constexpr std::uint64_t kMostBytesPerMember = kMiB;
constexpr std::size_t kFirstMembers = 256;
constexpr std::size_t kMostMembers = std::size_t{1} << 18;

}  // namespace

std::size_t MemberWindow::width() const { return std::min(opens_ * kMembersPerOpen, kWidestWindow); }

std::size_t MemberWindow::members_wanted() const {
  if (has_all_members_ || position_ + width() < members_.size()) return 0;
  return std::max(2 * members_.size(), kFirstMembers);
}

void MemberWindow::set_members(std::vector<std::uint64_t> addresses, bool is_all, cache::Reservation memory) {
  has_all_members_ = is_all || addresses.size() >= kMostMembers;
  if (addresses.size() <= members_.size()) return;
  const std::size_t known = std::exchange(members_, std::move(addresses)).size();
  memory_ = std::move(memory);
  for (std::size_t i = known; i < members_.size(); ++i) positions_.emplace(members_[i], i);
}

bool MemberWindow::opened(std::uint64_t address) {
  const auto found = positions_.find(address);
  if (found == positions_.end()) return false;
  const std::size_t position = found->second;
  if (opens_ > 0 && position == position_) return true;
  const bool in_window = position > position_ && position - position_ < slots_.size();
  for (std::size_t i = position_; !slots_.empty() && (!in_window || i < position); ++i) pass_member(i == position_);
  opens_ = in_window ? opens_ + 1 : 1;
  position_ = position;
  was_read_ = false;
  advance();
  return true;
}

bool MemberWindow::awaits_read(std::uint64_t address) const {
  return opens_ > 0 && !was_read_ && members_[position_] == address;
}

void MemberWindow::read(metadata::Goal goal) {
  data_goal_ = std::make_shared<const metadata::Goal>(std::move(goal));
  was_read_ = true;
  advance();
}

void MemberWindow::pass_member(bool used) noexcept {
  const Slot slot = std::move(slots_.front());
  slots_.pop_front();
  std::uint64_t earned = used && !slot.header ? Crawl::kPageSize : 0;  // HDF5 has read that header itself
  for (const auto& [walk, was_used] : {std::pair(slot.header, used), std::pair(slot.data, used && was_read_)}) {
    if (!walk) continue;
    walk->cancel();
    if (was_used) earned += 2 * walk->charged_bytes();
  }
  crawl_->allow(earned);
}

void MemberWindow::advance() {
  slots_.resize(std::min(std::max(slots_.size(), 1 + width()), members_.size() - position_));
  // Data only right after a read, so a program that stops reading gets headers alone again.
  for (std::size_t i = 1; i < slots_.size(); ++i) {
    Slot& slot = slots_[i];
    if (!slot.header) slot.header = crawl_->walk(members_[position_ + i], header_goal_, kMostBytesPerMember);
    if (was_read_ && !slot.data) slot.data = crawl_->walk(members_[position_ + i], data_goal_, kMostBytesPerMember);
  }
}

}  // namespace h5jet::engine
