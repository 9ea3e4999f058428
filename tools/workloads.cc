#include "tools/workloads.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <numeric>
#include <random>

#include "base/bytes.h"
#include "codec/hash.h"
#include "tools/installation.h"
#include "tools/page_cache.h"

namespace h5jet::tools {
namespace {

constexpr std::uint64_t kMostBytes = 256 * kMiB;
constexpr std::uint64_t kMostReads = 2000;
constexpr std::uint64_t kVlenValueBytes = 256;  // a guess, to limit the memory
constexpr hsize_t kBlock = 4096;                // elements of one read along a single axis
constexpr hsize_t kPatchSide = 16;

std::uint64_t elements_of(const Shape& count) {
  return std::accumulate(count.begin(), count.end(), std::uint64_t{1}, std::multiplies<>());
}

// Shortens the slowest axes first.
Shape cut_to(Shape count, std::uint64_t elements) {
  for (auto length = count.rbegin(); length != count.rend(); ++length) {
    *length = std::clamp<hsize_t>(elements, 1, *length);
    elements /= *length;
  }
  return count;
}

// Of the values themselves, since the buffer holds only pointers to them. The process ends without freeing those.
codec::Digest digest_of_vlen(const Library& h5, hid_t type, describe::VlenKind kind, ConstBytes buffer) {
  const std::size_t base_size = h5.H5Tget_size(host::Id(h5, h5.H5Tget_super(type)).get());
  const std::size_t element_size = h5.H5Tget_size(type);
  std::array<codec::Digest, 2> chain{};
  for (; !buffer.empty(); buffer = buffer.subspan(element_size)) {
    hvl_t value{};
    if (kind == describe::VlenKind::kString) {
      std::memcpy(static_cast<void*>(&value.p), buffer.data(), sizeof value.p);
      value.len = value.p != nullptr ? std::strlen(static_cast<const char*>(value.p)) + 1 : 0;
    } else {
      std::memcpy(&value, buffer.data(), sizeof value);
    }
    chain[1] = codec::hash({static_cast<const std::byte*>(value.p), value.len * base_size});
    chain[0] = codec::hash(std::as_bytes(std::span(chain)));
  }
  return chain[0];
}

}  // namespace

std::vector<Workload> workloads_for(const Survey& dataset) {
  const Shape& shape = dataset.shape;
  const std::uint64_t most = kMostBytes / (dataset.vlen_kind ? kVlenValueBytes : dataset.element_size);
  const auto reads_of = [&](const Shape& count) {
    return std::clamp<std::uint64_t>(most / elements_of(count), 1, kMostReads);
  };
  std::mt19937_64 random(1);
  const auto at_random = [&](const char* name, const Shape& count) {
    Workload workload{.name = name, .count = count, .starts = std::vector(reads_of(count), shape)};
    for (Shape& start : workload.starts) {
      for (std::size_t d = 0; d < shape.size(); ++d) start[d] = random() % (shape[d] - count[d] + 1);
    }
    return workload;
  };

  const Shape all = cut_to(shape, most);
  const Shape origin(shape.size(), 0);
  std::vector<Workload> workloads{
      {.name = all == shape ? "everything" : "large block", .count = all, .starts = {origin}}};

  Shape slice = shape;
  slice[0] = shape.size() > 1 ? 1 : std::min(shape[0], kBlock);
  slice = cut_to(slice, most / 16);
  workloads.push_back({.name = "slices in order", .count = slice});
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(shape[0] / slice[0], reads_of(slice)); ++i) {
    workloads.back().starts.emplace_back(origin)[0] = i * slice[0];
  }

  if (shape.size() > 1) {
    Shape series(shape.size(), 1);
    series[0] = shape[0];
    workloads.push_back(at_random("series at points", cut_to(series, most / 16)));
  }

  Shape patch = shape;
  for (hsize_t& length : patch) length = std::min(length, kPatchSide);
  workloads.push_back(
      at_random("random patches", cut_to(patch, std::min<std::uint64_t>(kPatchSide * kPatchSide, most))));
  return workloads;
}

Timing time_workload(const Library& h5, const std::string& file, const Survey& dataset, const Workload& workload,
                     double most_seconds, bool leaves_cold) {
  // Give each read its own buffer and hash afterwards. Hashing between reads would let read-ahead run untimed.
  const std::size_t bytes_each = elements_of(workload.count) * dataset.element_size;
  std::vector<std::byte> values(bytes_each * workload.starts.size());
  const std::string failure = "cannot read " + dataset.path;
  const auto started = std::chrono::steady_clock::now();
  const auto elapsed = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
  };

  Timing timing;
  std::optional<host::Id> type;
  std::vector<std::filesystem::path> files;  // with those of links and sources
  {
    const host::Id opened = h5.open(file);
    const host::Id source = h5.own(h5.H5Dopen2(opened.get(), dataset.path.c_str(), H5P_DEFAULT), failure);
    type.emplace(h5, h5.H5Tcopy(h5.own(h5.H5Dget_type(source.get()), failure).get()));
    const host::Id space = h5.own(h5.H5Dget_space(source.get()), failure);
    const hsize_t* count = workload.count.data();
    const host::Id memory =
        h5.own(h5.H5Screate_simple(static_cast<int>(workload.count.size()), count, nullptr), failure);
    for (const Shape& start : workload.starts) {
      h5.check(h5.H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, start.data(), nullptr, count, nullptr), failure);
      h5.check(h5.H5Dread(source.get(), type->get(), memory.get(), space.get(), H5P_DEFAULT, &values[timing.bytes]),
               failure);
      ++timing.reads;
      timing.bytes += bytes_each;
      if (elapsed() > most_seconds) break;
    }
    if (leaves_cold) files = open_files();
  }
  timing.seconds = elapsed();
  std::ranges::for_each(files, evict);
  timing.reads_served = plugin_counter("reads_served");
  const ConstBytes read = ConstBytes(values).first(timing.bytes);
  timing.digest = dataset.vlen_kind ? digest_of_vlen(h5, type->get(), *dataset.vlen_kind, read) : codec::hash(read);
  return timing;
}

}  // namespace h5jet::tools
