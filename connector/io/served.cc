#include "connector/io/served.h"

#include <cstring>

#include "cache/read_ahead.h"
#include "connector/describe/file.h"
#include "connector/describe/type.h"
#include "connector/host/errors.h"
#include "connector/host/shortcuts.h"

namespace h5jet::io {
namespace {

constexpr std::size_t kMostPlanned = 16;
constexpr std::size_t kStateBytes = 3 * kKiB;  // a served dataset, with its places in the catalog

std::shared_ptr<const cache::Format> format_of(Engine& engine, const describe::Dataset& description) {
  codec::Pipeline pipeline(engine.filters.with_host_levels(description.filters), description.chunk_bytes());
  return std::make_shared<cache::Format>(cache::Format{
      .pipeline = std::move(pipeline), .element_size = description.element_size, .fill = description.fill});
}

// The same for a file that is opened again under the same name.
std::uint64_t lasting_name(const Engine& engine, const catalog::Dataset& dataset, void* pointer) {
  std::optional<std::uint64_t>& file = dataset.file->name_hash;
  if (!file) file = std::hash<std::string>{}(engine.native(pointer).object().file_name()) + engine.library.serial;
  const std::string_view token(reinterpret_cast<const char*>(dataset.token.data()), dataset.token.size());
  return cache::mix(*file) + std::hash<std::string_view>{}(token);
}

// True if the description still holds.
bool check_after_reopen(Served& served, void* pointer) {
  const FileWatch::Change change = served.freshness.at_reopen();
  if (change == FileWatch::Change::kNone) return true;
  if (change == FileWatch::Change::kSeen) return false;
  served.notice(change);
  const host::Api& h5 = served.engine.library.h5;
  const host::Aside aside(h5);
  const host::Id space(h5, served.engine.native(pointer).space());
  const layout::Grid& grid = served.description.grid;
  layout::Coordinates extent;
  bool same = space && host::Dataspace(h5, space.get()).extent(extent.data()) == grid.rank();
  for (int d = 0; same && d < grid.rank(); ++d) same = extent[d] == grid.axis(d).extent;
  return same;
}

void apply_chunk_cache(const catalog::Dataset& dataset, Served& served) {
  served.stock_cache_bytes = dataset.chunk_cache.capacity(dataset.file->description->chunk_cache);
  // Unseen calls through the native connector would get past whatever h5jet kept.
  served.array.keeps_chunks = served.stock_cache_bytes > 0 && served.engine.sees_native_connector;
}

std::optional<Reason> describe_and_serve(Engine& engine, catalog::Dataset& dataset, void* pointer) {
  const host::Api& h5 = engine.library.h5;
  const host::NativeDataset native = engine.native(pointer);
  hid_t creation_list = native.borrowed_creation_list();
  const std::optional<Reason> borrowed =
      creation_list < 0 ? Reason::not_chunked : describe::refuse_layout(h5, creation_list);
  if (borrowed == Reason::unfiltered || borrowed == Reason::virtual_dataset) return borrowed;
  if (borrowed && native.has_contiguous_storage()) return Reason::not_chunked;
  // Copying a virtual dataset's list duplicates the communicator.
  if (borrowed && dataset.file->description->driver == describe::Driver::kMpi && !native.index_type())
    return Reason::mpi;
  const bool copies = borrowed || describe::has_fill_value(h5, creation_list);
  const host::Id copy(h5, copies ? native.creation_list() : H5I_INVALID_HID);
  if (copies) {
    if (!copy) return Reason::virtual_dataset;  // it may be one, and those get the widest barriers
    creation_list = copy.get();
    if (const std::optional<Reason> refusal = describe::refuse_layout(h5, creation_list)) return refusal;
  }
  const describe::Access access = describe::describe_access(native.file());
  if (access.refuses_reads) return access.refuses_reads;

  const host::Id space(h5, native.space());
  const host::Id type(h5, native.type());
  if (!space || !type) return Reason::conversion;
  auto described = describe::describe_dataset(h5, creation_list, space.get(), type.get());
  if (const Reason* refusal = std::get_if<Reason>(&described)) return *refusal;
  auto& description = std::get<describe::Dataset>(described);
  description.type = engine.types.copy_of(h5, type.get());
  auto served =
      std::make_shared<Served>(engine, dataset, std::move(description), lasting_name(engine, dataset, pointer));
  served->refuses_writes = access.refuses_writes
                               ? access.refuses_writes
                               : describe::refuse_writes(served->description, served->array.format->pipeline);
  // A commit at exit could not ask for such a type again.
  if (!served->refuses_writes && served->description.type < 0 && h5.H5Tcommitted(type.get()) != 0) {
    served->refuses_writes = Reason::budget;
  }
  apply_chunk_cache(dataset, *served);
  dataset.contents = std::move(served);
  return std::nullopt;
}

}  // namespace

Served::Served(Engine& owner, catalog::Dataset& dataset, describe::Dataset described, std::uint64_t name)
    : engine(owner),
      description(std::move(described)),
      storage(owner, dataset, description, name),
      array(name, format_of(owner, description), storage),
      freshness(*dataset.file) {
  // The state of a program's open datasets cannot be evicted, so it may not crowd out the chunks.
  cache::Cache& cache = engine.cache();
  cache.note_opened(name);
  if (share_.grow(cache.state_quota(), kStateBytes)) cache.reserve(reservation_, kStateBytes);
}

Served::~Served() {
  cache::stop_read_ahead(engine.cache(), array);
  engine.write_behind.discard(array);
  storage.forget_addresses();
  if (!engine.closing) cache::release_when_idle(engine.cache(), array.name);
}

void Served::invalidate() noexcept {
  cache::stop_read_ahead(engine.cache(), array);
  notice(FileWatch::Change::kSeen);
}

void Served::notice(FileWatch::Change change) noexcept {
  // Listing the addresses again would only repeat what HDF5 has in its metadata cache, unless the file has changed.
  if (change == FileWatch::Change::kSeen) storage.forget_addresses();
  if (change != FileWatch::Change::kNone) array.invalidate();
}

std::optional<Reason> Served::why_left_to_hdf5() {
  if (const std::optional<cache::ChunkId> chunk = std::exchange(written_directly, std::nullopt)) {
    if (!left_to_hdf5 && !storage.skips_no_filter(*chunk)) left_to_hdf5 = Reason::filter;
  }
  return left_to_hdf5;
}

void Served::closed() noexcept {
  written_directly.reset();
  if (std::exchange(left_to_hdf5, std::nullopt)) invalidate();
}

ConversionPtr Served::conversion(void* handle, hid_t memory_type, Direction direction) {
  const host::Api& h5 = engine.library.h5;
  for (const Planned& planned : planned_) {
    if (planned.direction == direction && host::is_same_type(h5, planned.memory_type, memory_type)) {
      return planned.conversion;
    }
  }

  const auto remember = [&](hid_t lasting_type, const ConversionPtr& conversion) {
    if (planned_.size() == kMostPlanned) planned_.pop_back();
    planned_.push_back({.memory_type = lasting_type, .direction = direction, .conversion = conversion});
  };
  if (description.type >= 0 && host::is_same_type(h5, description.type, memory_type)) {
    ConversionPtr identity =
        std::make_shared<record::Conversion>(record::Conversion::identity(description.element_size));
    remember(description.type, identity);
    return identity;
  }

  if (h5.H5Iget_type(memory_type) != H5I_DATATYPE) return nullptr;
  const host::Aside aside(h5);
  if (!describe::is_fixed_size(h5, memory_type)) return nullptr;
  const host::Id asked_type(h5, description.type < 0 ? engine.native(handle).type() : H5I_INVALID_HID);
  const hid_t file_type = asked_type ? asked_type.get() : description.type;
  if (file_type < 0) return nullptr;
  std::optional<record::Conversion> plan = direction == Direction::kRead
                                               ? describe::plan_conversion(h5, file_type, memory_type)
                                               : describe::plan_conversion(h5, memory_type, file_type);
  ConversionPtr conversion = plan ? std::make_shared<record::Conversion>(std::move(*plan)) : nullptr;
  if (const hid_t copy = engine.types.copy_of(h5, memory_type); copy >= 0) remember(copy, conversion);
  return conversion;
}

catalog::Handle& attach(Engine& engine, void* pointer, bool is_new) {
  if (catalog::Handle* handle = engine.catalog.find(pointer)) return *handle;
  const host::NativeDataset native = engine.native(pointer);
  const std::optional<unsigned long> number = native.object().file_number();
  if (!number) throw Error("h5jet could not identify a dataset's file");
  const std::shared_ptr<catalog::File> file = engine.catalog.make_file(*number);
  if (!file->description) {
    const host::Aside aside(engine.library.h5);
    file->description = describe::describe_linked_file(native.file(), engine.saw_mpi_file);
    engine.saw_mpi_file = engine.saw_mpi_file || file->description->driver == describe::Driver::kMpi;
  }
  if (file->description->shared_metadata) {
    // Nothing may be asked about it, so each handle counts as a dataset of its own.
    host::Identity made_up{.file = *number};
    std::memcpy(made_up.token.data(), static_cast<const void*>(&pointer), sizeof pointer);
    catalog::Handle& handle = engine.catalog.add_handle(pointer, made_up);
    handle.dataset->refusal = Reason::mpi;
    return handle;
  }
  const std::optional<host::Identity> identity = native.object().identity();
  if (!identity) throw Error("h5jet could not identify a dataset");
  if (const catalog::DatasetPtr deleted = is_new ? engine.catalog.dataset_named(*identity) : nullptr) {
    deleted->refusal.reset();
    deleted->contents.reset();
  }
  return engine.catalog.add_handle(pointer, *identity);
}

void describe_once(Engine& engine, catalog::Dataset& dataset, void* pointer) {
  if (std::exchange(dataset.reopened, false) && dataset.contents) {
    const std::shared_ptr<Served> served = served_of(dataset);
    apply_chunk_cache(dataset, *served);
    if (!check_after_reopen(*served, pointer)) dataset.contents.reset();
  }
  if (dataset.refusal || dataset.contents) return;
  const host::Aside aside(engine.library.h5);
  dataset.refusal = describe_and_serve(engine, dataset, pointer);
}

}  // namespace h5jet::io
