// Fetches ahead of a program that goes through a group on slow storage: its links, its members' headers, their data.
#pragma once

#include <list>

#include "connector/dataset/crawling.h"
#include "connector/host/native_group.h"
#include "engine/prefetch/member_window.h"

namespace h5jet::dataset {

// How far an H5Ovisit or H5Lvisit has come. The program may stop it at any object, so its crawl keeps pace with it.
class Visit {
 public:
  explicit Visit(std::shared_ptr<engine::Crawl> crawl) : crawl_(std::move(crawl)) {}

  void note_object() noexcept {
    ++objects_;
    crawl_->allow(4 * engine::Crawl::kPageSize);
  }
  void end() noexcept { std::exchange(crawl_, nullptr)->stop(); }

  // How many objects can be listed again from headers that are in memory, or on their way.
  [[nodiscard]] std::size_t objects_at_hand() const { return crawl_ ? 32 + objects_ + (objects_ / 2) : objects_; }

 private:
  std::shared_ptr<engine::Crawl> crawl_;  // until it ends
  std::size_t objects_ = 0;
};

// It acts only on files that have a handle in the catalog, since any other can close unseen. Nothing here fails or
// changes the error stack.
class GroupPrefetcher {
 public:
  // Call before HDF5 counts a group's links, or begins to go through them in `order`. `measures_indexes` says that a
  // recursive listing may ask for the size of each chunk index. Null unless the listing is recursive and is crawled.
  std::shared_ptr<Visit> before_listing(Context& context, const host::Object& group,
                                        std::optional<host::LinkOrder> order, bool measures_indexes) noexcept;

  // While this is false, the calls below may be left out.
  [[nodiscard]] bool is_active() const { return !files_.empty(); }
  void opened(Context& context, const host::Object& object) noexcept;
  void before_read(Context& context, void* dataset, hid_t file_space) noexcept;
  // Call when a file's last handle is about to close.
  void forget(unsigned long file_number) noexcept;

 private:
  struct Listing {
    host::Token group{};
    std::optional<host::LinkOrder> order;        // empty while the links were only counted
    std::shared_ptr<Visit> visit;                // of a recursive one
    std::optional<engine::MemberWindow> window;  // from the first open after the listing
  };
  struct SlowFile {
    unsigned long number = 0;
    std::shared_ptr<engine::ByteSource> source;
    metadata::Format format;
    // Not for a file that may change: h5jet's own listing could make HDF5 keep a block from earlier than stock would.
    bool follows_members = false;
    std::shared_ptr<engine::Crawl> members;  // one allowance for all of its groups
    std::list<Listing> listings;             // the latest first
  };

  SlowFile* find(unsigned long number) noexcept;
  SlowFile* find_or_probe(Context& context, unsigned long number);
  static void note_listing(SlowFile& file, const host::Token& group, std::optional<host::LinkOrder> order);
  static void extend(Context& context, const host::Object& neighbour, Listing& listing);

  std::list<SlowFile> files_;  // the latest first
  unsigned long last_probed_ = 0;
  std::uint32_t generation_ = fork_generation();
};

}  // namespace h5jet::dataset
