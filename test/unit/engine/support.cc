#include "test/unit/engine/support.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "engine/read/read.h"
#include "engine/write/write.h"

namespace h5jet::engine::fake {
namespace {

constexpr std::size_t kElement = 4;
constexpr std::array kFill{std::byte{1}, std::byte{2}, std::byte{3}, std::byte{4}};
constexpr float kW0 = 0.75F;

codec::Pipeline pipeline_of(std::size_t chunk_bytes, bool foreign) {
  return {{{.id = 2, .parameters = {kElement}}, {.id = foreign ? 399U : 1U, .parameters = {1}}}, chunk_bytes};
}

void fill_bytes(Bytes bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += kElement) std::memcpy(&bytes[i], kFill.data(), kElement);
}

bool equal(ConstBytes a, ConstBytes b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size()) == 0;
}

struct Gather final : Transfer {
  explicit Gather(const Copy& source) : copy_(source) {}
  [[nodiscard]] std::size_t size() const override { return copy_.size(); }
  [[nodiscard]] Piece piece(std::size_t index) const override { return copy_.piece(index); }
  void copy(std::size_t index, Share share, std::byte* chunk) const override { copy_.copy_in(index, share, chunk); }

 private:
  const Copy& copy_;
};

template <typename Call>
std::optional<Reason> watched(const Call& call) {
  try {
    const Allocations::Scope watch;
    return call();
  } catch (const std::bad_alloc&) {
    return Reason::budget;
  }
}

}  // namespace

File::File(const Shape& shape)
    : source(std::make_shared<Source>(shape.kind)), pipeline_(pipeline_of(shape.chunk_bytes, false)), shape_(shape) {}

std::optional<ChunkLocation> File::locate(ChunkId chunk, const Upcoming& /*upcoming*/) {
  ++locates;
  const auto found = index.find(chunk);
  if (found == index.end()) return ChunkLocation{};
  return shape_.route == Route::kSource ? found->second : ChunkLocation{.size = found->second.size};
}

bool File::read_stored(ChunkId chunk, Bytes stored, std::uint32_t& mask) {
  ++fetches;
  const ChunkLocation& place = index.at(chunk);
  mask = place.mask;
  return stored.size() == place.size &&
         std::cmp_equal(pread(descriptor_, stored.data(), place.size, place.offset.value_or(0)), place.size);
}

bool File::read_decoded(ChunkId chunk, Bytes data) {
  const Allocations::Scope unwatched(false);
  ++decodes;
  std::memcpy(data.data(), get(chunk).data(), data.size());
  return true;
}

// NOLINTNEXTLINE(bugprone-exception-escape): a fake that cannot encode should end the test
bool File::commit(ChunkId chunk, ConstBytes data, ConstBytes encoded, bool /*replaces_clear_mask*/) noexcept {
  const Allocations::Scope unwatched(false);
  broke_retry_order = broke_retry_order || failed_.value_or(chunk) != chunk;
  failed_.reset();
  if (commits_to_fail > 0) {
    --commits_to_fail;
    failed_ = chunk;
    return false;
  }
  commits.push_back(chunk);
  unencoded_commits += encoded.empty() ? 1 : 0;
  encoded.empty() ? put(chunk, data) : put_stored(chunk, encoded);
  return true;
}

void File::put(ChunkId chunk, ConstBytes data) {
  Data stored(pipeline_.max_encoded_bytes());
  Data scratch(pipeline_.encode_scratch_bytes());
  put_stored(chunk, ConstBytes(stored).first(pipeline_.encode(data, stored, scratch).value()));
}

void File::put_stored(ChunkId chunk, ConstBytes stored, std::uint32_t mask) {
  EXPECT_TRUE(std::cmp_equal(pwrite(descriptor_, stored.data(), stored.size(), end_), stored.size()));
  index[chunk] = {.size = stored.size(), .offset = end_, .mask = mask};
  end_ += stored.size();
}

Data File::get(ChunkId chunk) const {
  if (!index.contains(chunk)) return {};
  const ChunkLocation& place = index.at(chunk);
  Data stored(place.size);
  Data data(pipeline_.chunk_bytes());
  Data scratch(pipeline_.decode_scratch_bytes());
  EXPECT_TRUE(std::cmp_equal(pread(descriptor_, stored.data(), place.size, place.offset.value_or(0)), place.size));
  EXPECT_TRUE(pipeline_.decode(stored, place.mask, data, scratch));
  return data;
}

void File::make_private() {
  Data all(end_);
  const int own = memfd_create("chunks", 0);
  EXPECT_TRUE(std::cmp_equal(pread(descriptor_, all.data(), end_, 0), end_));
  EXPECT_TRUE(std::cmp_equal(pwrite(own, all.data(), end_, 0), end_));
  dup2(own, descriptor_);
  close(own);
}

Copy::Copy(Spans spans, std::size_t chunk_bytes) : spans_(std::move(spans)), chunk_bytes_(chunk_bytes) {
  std::size_t size = 0;
  for (const Span& span : spans_) starts_.push_back(std::exchange(size, size + span.length));
  buffer.assign(size, std::byte{0xee});
}

Piece Copy::piece(std::size_t index) const {
  const Span& span = spans_[index];
  return {.chunk = span.chunk, .bytes = span.length, .pass_bytes = chunk_bytes_, .whole = span.length == chunk_bytes_};
}

std::pair<Span, std::byte*> Copy::part(std::size_t index, Share share) const {
  // Relaxed, so that it orders nothing that the cache should.
  if (share.of > most_shares.load(std::memory_order_relaxed)) most_shares.store(share.of, std::memory_order_relaxed);
  const Span& span = spans_[index];
  const auto bound = [&](std::size_t nth) { return span.length / kElement * nth / share.of * kElement; };
  const std::size_t begin = bound(share.index);
  return {{.offset = span.offset + begin, .length = bound(share.index + 1) - begin},
          buffer.data() + starts_[index] + begin};
}

void Copy::copy(std::size_t index, Share share, std::byte* chunk) const {
  const auto [span, place] = part(index, share);
  std::memcpy(place, chunk + span.offset, span.length);
}

void Copy::copy_shuffled(std::size_t index, Share share, const std::byte* planes) const {
  const auto [span, place] = part(index, share);
  for (std::size_t i = 0; i < span.length; ++i) {
    place[i] = planes[(i % kElement * (chunk_bytes_ / kElement)) + ((span.offset + i) / kElement)];
  }
}

std::byte* Copy::destination(std::size_t index) const {
  return piece(index).whole ? buffer.data() + starts_[index] : nullptr;
}

void Copy::fill(std::size_t index) const { fill_bytes({buffer.data() + starts_[index], spans_[index].length}); }

void Copy::copy_in(std::size_t index, Share share, std::byte* chunk) const {
  const auto [span, place] = part(index, share);
  std::memcpy(chunk + span.offset, place, span.length);
}

Dataset::Dataset(WriteBehind& writer, const Shape& shape, std::size_t stored_chunks, std::uint64_t name)
    : write_behind(writer),
      file(shape),
      array(name,
            std::make_shared<Format>(Format{.pipeline = pipeline_of(shape.chunk_bytes, shape.foreign),
                                            .element_size = kElement,
                                            .fill = {kFill.begin(), kFill.end()}}),
            {.index = file, .source = file.source, .sink = &file}),
      next_value_(static_cast<std::uint32_t>(name << 24U)) {
  for (ChunkId chunk = 0; chunk < stored_chunks; ++chunk) rewrite_in_file(chunk);
}

Dataset::~Dataset() {
  prefetches.stop(write_behind.runtime());
  write_behind.discard(array);
}

Spans Dataset::whole(ChunkId first, std::size_t count) const {
  Spans spans = point(first, count);
  for (Span& span : spans) span = {.chunk = span.chunk, .length = array.chunk_bytes()};
  return spans;
}

Spans Dataset::point(ChunkId first, std::size_t count) {
  Spans spans(count);
  for (Span& span : spans) span = {.chunk = first++, .offset = kElement, .length = kElement};
  return spans;
}

Spans Dataset::random_spans(std::mt19937& random, std::size_t chunks, std::size_t most) const {
  const ChunkId first = random() % chunks;
  Spans spans = whole(first, 1 + (random() % std::min(most, chunks - first)));
  const std::size_t elements = array.chunk_bytes() / kElement;
  for (Span& span : spans) {
    if (random() % 3 == 0) continue;
    const std::size_t start = random() % elements;
    span.offset = start * kElement;
    span.length = (1 + (random() % (elements - start))) * kElement;
  }
  return spans;
}

std::optional<Reason> Dataset::read(const Spans& spans) { return read(Copy(spans, array.chunk_bytes()), spans); }

std::optional<Reason> Dataset::read(const Copy& copy, const Spans& spans) {
  ReadPart part{.array = array, .scatter = copy, .w0 = kW0};
  if (const auto refusal = watched([&] { return engine::read(write_behind.runtime(), {&part, 1}); })) return refusal;
  prefetches.note_used(part.tally.prefetched);
  expect_content(copy, spans);
  return std::nullopt;
}

void Dataset::expect_content(const Copy& copy, const Spans& spans) {
  ConstBytes rest = copy.buffer;
  for (const Span& span : spans) {
    const Data blank = model_.contains(span.chunk) ? Data() : new_chunk();
    const ConstBytes chunk = blank.empty() ? model_[span.chunk] : blank;
    EXPECT_TRUE(equal(rest.first(span.length), chunk.subspan(span.offset, span.length))) << "chunk " << span.chunk;
    rest = rest.subspan(span.length);
  }
}

void Dataset::prefetch(std::span<const ChunkId> chunks) {
  Runtime& runtime = write_behind.runtime();
  prefetches.start(runtime, chunks, runtime.cache().strided_prefetch_quota(), kW0);
}

std::optional<Reason> Dataset::write(const Spans& spans) {
  const Copy copy(spans, array.chunk_bytes());
  make_up(copy.buffer);
  for (std::size_t i = 0; i < spans.size(); ++i) copy.copy_in(i, {}, expected(spans[i].chunk).data());
  const auto refusal = watched([&] { return engine::write(write_behind, array, Gather(copy), kW0); });
  most_write_shares = copy.most_shares;
  if (!refusal) return std::nullopt;

  file.commits_to_fail = 0;
  commit();
  EXPECT_TRUE(array.dirty().empty());
  prefetches.stop(write_behind.runtime());
  array.invalidate();
  for (std::size_t i = 0; i < spans.size(); ++i) {
    Data chunk = file.get(spans[i].chunk);
    if (chunk.empty()) chunk = new_chunk();
    copy.copy_in(i, {}, chunk.data());
    file.put(spans[i].chunk, chunk);
  }
  return refusal;
}

void Dataset::rewrite_in_file(ChunkId chunk) {
  make_up(expected(chunk));
  file.put(chunk, expected(chunk));
}

bool Dataset::file_matches_model() const {
  return file.index.size() == model_.size() &&
         std::ranges::all_of(model_, [&](const auto& chunk) { return equal(file.get(chunk.first), chunk.second); });
}

// No two elements are alike, and yet they deflate quickly.
__attribute__((no_sanitize("address", "thread"))) void Dataset::make_up(Bytes bytes) {
  for (std::size_t i = 0; i < bytes.size(); i += kElement) {
    ++next_value_;
    __builtin_memcpy(bytes.data() + i, &next_value_, kElement);
  }
}

Data Dataset::new_chunk() const {
  Data chunk(array.chunk_bytes());
  fill_bytes(chunk);
  return chunk;
}

Data& Dataset::expected(ChunkId chunk) {
  if (!model_.contains(chunk)) model_[chunk] = new_chunk();
  return model_[chunk];
}

StalledWorker::StalledWorker(Runtime& runtime)
    : task_(runtime.cpu_workers().start(Priority::kNow, [this] {
        stage_ = 1;
        stage_.notify_all();
        stage_.wait(1);
      })) {
  stage_.wait(0);
}

StalledWorker::~StalledWorker() {
  stage_ = 2;
  stage_.notify_all();
}

void let_worker_catch_up(Runtime& runtime) {
  const Task last = runtime.cpu_workers().start(Priority::kLater, [] {});
  while (!last.job()->done()) std::this_thread::yield();
}

}  // namespace h5jet::engine::fake
