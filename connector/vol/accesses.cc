#include "connector/vol/accesses.h"

#include <algorithm>
#include <string>

#include "connector/host/errors.h"

namespace h5jet::vol {
namespace {

using Coordinates = std::array<hsize_t, H5S_MAX_RANK>;

profile::Shape shape_from(int rank, const Coordinates& sizes) {
  profile::Shape shape;
  if (rank <= 0 || static_cast<std::size_t>(rank) > shape.sizes.size()) return shape;
  shape.rank = rank;
  std::copy_n(sizes.begin(), rank, shape.sizes.begin());
  return shape;
}

// H5S_ALL, H5S_BLOCK and H5S_PLIST are not.
bool is_dataspace(hid_t space) { return space > H5S_PLIST; }

std::uint64_t selected_in(const host::Api& h5, hid_t space) {
  return is_dataspace(space) ? std::max<hssize_t>(h5.H5Sget_select_npoints(space), 0) : 0;
}

void locate_selection(const host::Api& h5, hid_t space, std::uint64_t elements, profile::Access& access) {
  Coordinates sizes{};
  Coordinates first{};
  Coordinates last{};
  const int rank = h5.H5Sget_simple_extent_dims(space, sizes.data(), nullptr);
  access.extent = shape_from(rank, sizes);
  if (elements == 0 || access.extent.rank == 0 || h5.H5Sget_select_bounds(space, first.data(), last.data()) < 0) return;
  for (int axis = 0; axis < rank; ++axis) {
    access.corner[axis] = first[axis];
    sizes[axis] = last[axis] - first[axis] + 1;
  }
  access.box = shape_from(rank, sizes);
  access.fills_box = access.box.elements() == elements;
}

bool may_use_mpi(const host::NativeDataset& dataset) {
  if (!dataset.library.h5.parallel) return false;
  const host::NativeFile file = dataset.file();
  return file.pointer == nullptr || file.has_mpi_atomicity();
}

}  // namespace

const Accesses::Known& Accesses::look_up(const host::NativeDataset& dataset) {
  if (const auto found = known_.find(dataset.pointer); found != known_.end()) return found->second;
  const host::Api& h5 = dataset.library.h5;
  const host::Id type(h5, dataset.type());
  Known known{.dataset = {.file = profile::Name(dataset.object().file_name()),
                          .path = profile::Name(dataset.name()),
                          .element_size = h5.H5Tget_size(type.get())}};

  // Copying the creation list is the last resort: it is slow, and under MPI can be a collective call.
  const hid_t borrowed = dataset.borrowed_dcpl();
  const bool is_chunked = borrowed >= 0 && h5.H5Pget_layout(borrowed) == H5D_CHUNKED;
  const bool unsure = !is_chunked && !dataset.contiguous_offset();
  const host::Id copy(h5, unsure && !may_use_mpi(dataset) ? dataset.copy_dcpl() : H5I_INVALID_HID);
  const H5D_layout_t copied_layout = copy ? h5.H5Pget_layout(copy.get()) : H5D_LAYOUT_ERROR;
  known.may_be_virtual = unsure && (!copy || copied_layout == H5D_VIRTUAL);
  if (is_chunked || copied_layout == H5D_CHUNKED) {
    const hid_t dcpl = is_chunked ? borrowed : copy.get();
    Coordinates chunk{};
    const int rank = h5.H5Pget_chunk(dcpl, H5S_MAX_RANK, chunk.data());
    known.dataset.chunk = shape_from(rank, chunk);
    known.dataset.filtered = h5.H5Pget_nfilters(dcpl) > 0;
  }
  return known_[dataset.pointer] = known;
}

void Accesses::record(const host::NativeDataset& dataset, hid_t memory_space, hid_t file_space,
                      const profile::Counts& counts, bool served) noexcept {
  const host::Api& h5 = dataset.library.h5;
  const host::ErrorStackGuard error_guard(h5);
  try {
    const Known& known = look_up(dataset);
    // Asking a virtual dataset for its dataspace can change its extent.
    const host::Id whole(h5, file_space == H5S_ALL && !known.may_be_virtual ? dataset.space() : H5I_INVALID_HID);
    const hid_t space = whole ? whole.get() : file_space;
    const std::uint64_t elements = selected_in(h5, is_dataspace(space) ? space : memory_space);
    profile::Access access{.counts = counts};
    if (is_dataspace(space)) locate_selection(h5, space, elements, access);

    const std::uint64_t bytes = elements * known.dataset.element_size;
    (counts.reads > 0 ? access.counts.bytes_read : access.counts.bytes_written) = bytes;
    access.counts.one_element_calls = elements == 1 ? 1 : 0;
    if (served && counts.reads > 0 && known.dataset.filtered && known.dataset.chunk.rank > 0) {
      const std::uint64_t decoded = counts.misses - std::min(counts.misses, counts.revalidations);
      access.counts.bytes_decoded = decoded * known.dataset.chunk_bytes();
      access.counts.bytes_used = bytes;
    }
    const auto anonymous = anonymous_.find(dataset.pointer);
    if (counts.writes > 0 && anonymous != anonymous_.end() && !anonymous->second) {
      anonymous->second = HeldWrite{known.dataset, access};
    } else {
      profile::record_access(known.dataset, access);
    }
  } catch (const std::bad_alloc&) {
    forget_all();
  }
}

void Accesses::note_anonymous(void* dataset) noexcept {
  try {
    anonymous_.try_emplace(dataset);
  } catch (const std::bad_alloc&) {
    forget_all();
  }
}

void Accesses::note_linked(const host::NativeDataset& object) noexcept {
  const auto anonymous = anonymous_.find(object.pointer);
  if (anonymous == anonymous_.end()) return;
  try {
    const host::ErrorStackGuard error_guard(object.library.h5);
    if (anonymous->second) anonymous->second->dataset.path = profile::Name(object.name());
  } catch (const std::bad_alloc&) {
    forget_all();
  }
  forget(object.pointer);
}

void Accesses::forget(void* object) noexcept {
  known_.erase(object);
  const auto anonymous = anonymous_.extract(object);
  if (anonymous.empty()) return;
  const std::optional<HeldWrite>& held = anonymous.mapped();
  if (held && held->generation == fork_generation()) profile::record_access(held->dataset, held->access);
}

}  // namespace h5jet::vol
