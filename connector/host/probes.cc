#include "connector/host/probes.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

#include "connector/host/errors.h"
#include "connector/host/native.h"

namespace h5jet::host {
namespace {

// A dataset of three chunks of bytes, of which only the second is written.
constexpr hsize_t kTrialChunk = 8;
constexpr hsize_t kTrialExtent = 3 * kTrialChunk;
constexpr hsize_t kWrittenOffset = kTrialChunk;
constexpr hsize_t kMissingOffset = 2 * kTrialChunk;
constexpr std::size_t kTrialStoredBytes = kTrialChunk + 4;  // with fletcher32's checksum
constexpr std::array<std::uint8_t, kTrialChunk> kTrialValues{2, 3, 5, 7, 11, 13, 17, 19};

// The native connector's callbacks under another name, so that the trial's calls never come back into h5jet.
hid_t register_plain_connector(const Library& library) {
  constexpr H5VL_class_value_t kProbeValue = 18507;
  H5VL_class_t plain = library.native;
  plain.name = "h5jet-probe";
  plain.value = kProbeValue;
  plain.initialize = nullptr;
  plain.terminate = nullptr;
  return library.h5.H5VLregister_connector(&plain, H5P_DEFAULT);
}

hid_t create_trial_file(const Library& library) {
  constexpr unsigned kTruncate = 0x02;  // H5F_ACC_TRUNC, whose macro calls into the library
  constexpr std::size_t kIncrement = 16 * kKiB;
  const Api& h5 = library.h5;
  const Id connector(h5, register_plain_connector(library));
  const Id fapl(h5, h5.H5Pcreate(library.file_access_class));
  if (h5.H5Pset_vol(fapl.get(), connector.get(), nullptr) < 0 ||
      h5.H5Pset_fapl_core(fapl.get(), kIncrement, false) < 0 ||
      h5.H5Pset_fclose_degree(fapl.get(), H5F_CLOSE_SEMI) < 0) {
    return H5I_INVALID_HID;
  }
  // HDF5 first looks for a file of this name, and none can be under a device.
  return h5.H5Fcreate("/dev/null/h5jet-probe", kTruncate, H5P_DEFAULT, fapl.get());
}

hid_t create_trial_dataset(const Api& h5, hid_t file, hid_t type, hid_t space) {
  // H5P_DATASET_CREATE is a data symbol, so the class comes from another dataset.
  const Id other(h5, h5.H5Dcreate_anon(file, type, space, H5P_DEFAULT, H5P_DEFAULT));
  const Id other_dcpl(h5, h5.H5Dget_create_plist(other.get()));
  const Id dcpl_class(h5, h5.H5Pget_class(other_dcpl.get()));
  const Id dcpl(h5, h5.H5Pcreate(dcpl_class.get()));
  if (h5.H5Pset_chunk(dcpl.get(), 1, &kTrialChunk) < 0 || h5.H5Pset_fletcher32(dcpl.get()) < 0) return H5I_INVALID_HID;
  return h5.H5Dcreate_anon(file, type, space, dcpl.get(), H5P_DEFAULT);
}

bool is_learnt(std::string_view error, const std::string& learnt) { return !learnt.empty() && error == learnt; }

}  // namespace

class Probes::Trial {
 public:
  Trial(const Library& library, Probes& found)
      : library_(library),
        h5_(library.h5),
        found_(found),
        type_(h5_, h5_.H5Tcreate(H5T_OPAQUE, 1)),
        space_(h5_, h5_.H5Screate_simple(1, &kTrialExtent, nullptr)),
        file_(h5_, create_trial_file(library)),
        dataset_(h5_, create_trial_dataset(h5_, file_.get(), type_.get(), space_.get())),
        native_{.library = library, .pointer = h5_.H5VLobject(dataset_.get())} {}

  bool run() {
    if (native_.pointer == nullptr) return false;
    found_.file_pointer_checked_ = *static_cast<void**>(native_.pointer) == h5_.H5VLobject(file_.get());
    if (h5_.H5Fclose(file_.get()) >= 0) return false;
    found_.semi_close_ = innermost_error(h5_);
    const bool written =
        native_.chunk_size(&kWrittenOffset) == 0U && select_chunk(kWrittenOffset) &&
        h5_.H5Dwrite(dataset_.get(), type_.get(), H5S_BLOCK, space_.get(), H5P_DEFAULT, kTrialValues.data()) >= 0;
    return written && reads_stored_chunk() && learns_missing_chunk() && lists_chunks() && describes_dataset() &&
           found_.file_pointer_checked_ && identifies_file();
  }

 private:
  [[nodiscard]] bool select_chunk(hsize_t offset) const {
    return h5_.H5Sselect_hyperslab(space_.get(), H5S_SELECT_SET, &offset, nullptr, &kTrialChunk, nullptr) >= 0;
  }

  [[nodiscard]] bool reads_stored_chunk() const {
    std::array<std::byte, kTrialStoredBytes> stored{};
    std::uint32_t mask = ~0U;
    return native_.chunk_size(&kWrittenOffset) == stored.size() && native_.read_chunk(&kWrittenOffset, stored, mask) &&
           mask == 0 && std::memcmp(stored.data(), kTrialValues.data(), kTrialValues.size()) == 0;
  }

  bool learns_missing_chunk() {
    const auto learn = [this](std::string& text) {
      if (!native_.chunk_size(&kMissingOffset)) text = innermost_error(h5_);
      return native_.chunk_size(&kMissingOffset) == 0U;
    };
    std::array<std::uint8_t, kTrialChunk> fill{};
    return learn(found_.missing_chunk_[0]) && select_chunk(kMissingOffset) &&
           h5_.H5Dread(dataset_.get(), type_.get(), H5S_BLOCK, space_.get(), H5P_DEFAULT, fill.data()) >= 0 &&
           learn(found_.missing_chunk_[1]);
  }

  [[nodiscard]] bool lists_chunks() const {
    const H5D_chunk_iter_op_t count = [](const hsize_t* offset, unsigned mask, haddr_t, hsize_t size, void* data) {
      ++*static_cast<int*>(data);
      return *offset == kWrittenOffset && mask == 0 && size == kTrialStoredBytes ? H5_ITER_CONT : H5_ITER_ERROR;
    };
    int chunks = 0;
    return native_.index_type() && native_.iterate_chunks(count, &chunks) && chunks == 1;
  }

  [[nodiscard]] bool describes_dataset() const {
    const Id dcpl(h5_, native_.copy_dcpl());
    const Id space(h5_, native_.space());
    const Id type(h5_, native_.type());
    std::array<hsize_t, H5S_MAX_RANK> dims{};
    return h5_.H5Pget_layout(dcpl.get()) == H5D_CHUNKED && h5_.H5Pget_nfilters(dcpl.get()) == 1 &&
           h5_.H5Pget_chunk(dcpl.get(), 1, dims.data()) == 1 && dims[0] == kTrialChunk &&
           h5_.H5Sget_simple_extent_dims(space.get(), dims.data(), nullptr) == 1 && dims[0] == kTrialExtent &&
           h5_.H5Tequal(type.get(), type_.get()) > 0 && !native_.contiguous_offset();
  }

  [[nodiscard]] bool identifies_file() const {
    constexpr unsigned kReadWrite = 0x01;  // H5F_ACC_RDWR
    const std::optional<Identity> identity = native_.object().identity();
    const Object file{.library = library_, .pointer = native_.file().pointer, .type = H5I_FILE};
    return identity && file.file_number() == identity->file && native_.file().intent() == kReadWrite;
  }

  const Library& library_;
  const Api& h5_;
  Probes& found_;
  Id type_;
  Id space_;
  Id file_;
  Id dataset_;  // after `file_`, so that it closes first
  NativeDataset native_;
};

void Probes::run_trial_once(const Library& library) noexcept {
  if (library_closing_ || std::exchange(trial_started_, true)) return;
  if (!library.h5.has(Feature::kCore) || !library.h5.has(Feature::kProbes)) return;
  const ErrorStackGuard error_guard(library.h5);
  try {
    trial_passed_ = Trial(library, *this).run();
  } catch (const std::bad_alloc&) {
    trial_started_ = false;
  }
}

bool Probes::passes_self_check(const Library& library) noexcept {
  run_trial_once(library);
  return trial_passed_;
}

bool Probes::check_file_pointer(const Library& library, const void* first_member) noexcept {
  if (first_member != nullptr && first_member == last_opened_file_) {
    file_pointer_checked_ = true;
  } else {
    run_trial_once(library);
  }
  return file_pointer_checked_;
}

bool Probes::error_is_missing_chunk(const Library& library) noexcept {
  if (library.capabilities.known_error_texts) {
    const char* error = innermost_error(library.h5);
    if (std::strstr(error, "not allocated") || std::strstr(error, "address isn't defined")) return true;
  }
  run_trial_once(library);
  const std::string_view error = innermost_error(library.h5);
  return std::ranges::any_of(missing_chunk_, [error](const std::string& text) { return is_learnt(error, text); });
}

bool Probes::error_is_semi_close(const Library& library) noexcept {
  if (library.capabilities.known_error_texts && std::strstr(innermost_error(library.h5), "objects still open")) {
    return true;
  }
  run_trial_once(library);
  return is_learnt(innermost_error(library.h5), semi_close_);
}

}  // namespace h5jet::host
