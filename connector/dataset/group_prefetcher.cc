#include "connector/dataset/group_prefetcher.h"

#include <algorithm>

#include "connector/host/errors.h"
#include "engine/storage/descriptor_source.h"
#include "layout/extent.h"

namespace h5jet::dataset {
namespace {

constexpr std::size_t kMostSlowFiles = 4;
constexpr std::size_t kMostListings = 8;
constexpr std::uint64_t kUnearnedBytes = kMiB;  // which the program may never need
constexpr std::uint64_t kMostCountingBytes = 1024 * kMiB;

// For a selection that is not a box, a guess would fetch chunks that the program leaves out.
metadata::Goal goal_like(const host::Api& h5, hid_t file_space) {
  if (file_space == H5S_ALL) return metadata::goal::Data{};
  const host::ErrorStackGuard error_guard(h5);
  layout::Coordinates extent;
  layout::Coordinates first;
  layout::Coordinates last;
  const int rank = h5.H5Sget_simple_extent_dims(file_space, extent.data(), nullptr);
  if (rank == 0) return metadata::goal::Data{};
  if (rank < 0 || h5.H5Sget_select_bounds(file_space, first.data(), last.data()) < 0) return metadata::goal::Header{};
  metadata::goal::Data box;
  std::uint64_t elements = 1;
  for (int d = 0; d < rank; ++d) {
    box.start.push_back(first[d]);
    box.count.push_back(last[d] - first[d] + 1);
    elements *= box.count.back();
  }
  if (std::cmp_not_equal(elements, h5.H5Sget_select_npoints(file_space))) return metadata::goal::Header{};
  return std::equal(box.count.begin(), box.count.end(), extent.begin()) ? metadata::goal::Data{} : box;
}

}  // namespace

GroupPrefetcher::SlowFile* GroupPrefetcher::find(unsigned long number) noexcept {
  // A forked child starts afresh, since its parent's crawls have no threads there.
  if (std::exchange(generation_, fork_generation()) != generation_) files_.clear();
  const auto found = std::ranges::find(files_, number, &SlowFile::number);
  return found == files_.end() ? nullptr : &*found;
}

GroupPrefetcher::SlowFile* GroupPrefetcher::find_or_probe(Context& context, unsigned long number) {
  if (SlowFile* known = find(number)) return known;
  const std::shared_ptr<catalog::File> file = context.catalog().file_numbered(number);
  if (!file || file->handles.empty() || !file->description || file->description->descriptor < 0) return nullptr;
  if (std::exchange(last_probed_, number) == number && !file->speed->is_slow()) return nullptr;
  auto source = std::make_shared<engine::DescriptorSource>(file->description->descriptor, file->speed);
  const host::NativeFile native{.library = context.library(), .pointer = file->handles.front()};
  const std::optional<metadata::Format> format = turns_out_slow(*source, native) ? read_format(*source) : std::nullopt;
  if (!format) return nullptr;
  if (files_.size() == kMostSlowFiles) forget(files_.back().number);
  const bool may_change =
      (native.intent().value_or(describe::kWritable) & (describe::kWritable | describe::kSwmr)) != 0;
  files_.push_front({.number = number, .source = std::move(source), .format = *format, .follows_members = !may_change});
  return &files_.front();
}

void GroupPrefetcher::note_listing(SlowFile& file, const host::Token& group, std::optional<host::LinkOrder> order) {
  const auto known = std::ranges::find(file.listings, group, &Listing::group);
  if (known == file.listings.end()) {
    file.listings.emplace_front().group = group;
    if (file.listings.size() > kMostListings) file.listings.pop_back();
  } else {
    file.listings.splice(file.listings.begin(), file.listings, known);
  }
  Listing& listing = file.listings.front();
  if (order && std::exchange(listing.order, order) != order) listing.window.reset();
}

std::shared_ptr<Visit> GroupPrefetcher::before_listing(Context& context, const host::Object& group,
                                                       std::optional<host::LinkOrder> order,
                                                       bool measures_indexes) noexcept try {
  // Under MPI a look at the group's header may be a collective call.
  if (context.saw_mpi_file() || (group.type != H5I_GROUP && group.type != H5I_FILE)) return nullptr;
  if (group.type == H5I_FILE && !context.catalog().file_of_handle(group.pointer)) return nullptr;
  const host::ErrorStackGuard error_guard(context.h5());
  const std::optional<host::Identity> identity = group.identity();
  SlowFile* file = identity ? find_or_probe(context, identity->file) : nullptr;
  if (file == nullptr) return nullptr;

  // A program may ask for the number of links again for each member.
  const bool repeated = !order && !file->listings.empty() && file->listings.front().group == identity->token;
  note_listing(*file, identity->token, order);
  if (repeated) return nullptr;
  // HDF5 reads every symbol node to count them, while a program may stop any other listing early.
  const engine::Crawl::Limits limits{.allowance = order ? kUnearnedBytes / 2 : kMostCountingBytes,
                                     .priority = engine::Priority::kNow};
  std::shared_ptr<engine::Crawl> crawl = engine::Crawl::make(context.runtime(), file->source, file->format, limits);
  metadata::Goal goal = metadata::goal::LinkCount{};
  if (order)
    goal = order->recursive ? metadata::Goal(metadata::goal::Descendants{measures_indexes}) : metadata::goal::Links{};
  if (!crawl) return nullptr;
  crawl->walk(host::header_address(identity->token), std::make_shared<const metadata::Goal>(goal));
  if (!order || !order->recursive) return nullptr;
  return file->listings.front().visit = std::make_shared<Visit>(std::move(crawl));
} catch (const std::bad_alloc&) {
  return nullptr;
}

void GroupPrefetcher::extend(Context& context, const host::Object& neighbour, Listing& listing) {
  std::size_t wanted = listing.window->members_wanted();
  if (listing.order->recursive) {
    // It reads each member's header, and starts over each time, so it waits until it would add a fair share.
    const std::size_t known = listing.window->members_known();
    wanted = std::min(wanted, listing.visit ? listing.visit->objects_at_hand() : 0);
    if (wanted <= known + (known / 8)) return;
  }
  cache::Reservation memory;
  if (wanted == 0 || !context.cache().reserve(memory, wanted * engine::MemberWindow::kBytesPerMember)) return;
  std::vector<std::uint64_t> members = host::list_members(neighbour, listing.group, *listing.order, wanted);
  const bool is_all = members.size() < wanted;
  listing.window->set_members(std::move(members), is_all, std::move(memory));
}

void GroupPrefetcher::opened(Context& context, const host::Object& object) noexcept try {
  if (context.saw_mpi_file()) return;
  const host::ErrorStackGuard error_guard(context.h5());
  const std::optional<host::Identity> identity = object.identity();
  SlowFile* file = identity ? find(identity->file) : nullptr;
  if (file == nullptr || !file->follows_members) return;
  for (auto listing = file->listings.begin(); listing != file->listings.end(); ++listing) {
    if (!listing->order || listing->group == identity->token) continue;
    if (!file->members)
      file->members = engine::Crawl::make(context.runtime(), file->source, file->format, {.allowance = kUnearnedBytes});
    if (!file->members) return;
    if (!listing->window) listing->window.emplace(file->members);
    extend(context, object, *listing);
    if (listing->window->opened(host::header_address(identity->token)))
      return file->listings.splice(file->listings.begin(), file->listings, listing);
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): HDF5 fetches what it needs
}

void GroupPrefetcher::before_read(Context& context, void* dataset, hid_t file_space) noexcept try {
  const catalog::Handle* handle = context.catalog().find(dataset);
  SlowFile* file = handle != nullptr ? find(handle->dataset->file->number) : nullptr;
  if (file == nullptr) return;
  for (Listing& listing : file->listings) {
    if (listing.window && listing.window->awaits_read(host::header_address(handle->dataset->token)))
      return listing.window->read(goal_like(context.h5(), file_space));
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): HDF5 fetches what it needs
}

void GroupPrefetcher::forget(unsigned long file_number) noexcept {
  const SlowFile* file = find(file_number);
  if (file == nullptr) return;
  if (file->members) file->members->stop();
  file->source->revoke();
  files_.remove_if([&](const SlowFile& other) { return other.number == file_number; });
}

}  // namespace h5jet::dataset
