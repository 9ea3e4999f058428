#include <array>

#include "connector/vol/barrier.h"

namespace h5jet::vol {
namespace {

constexpr Barrier kNothing{};
constexpr Barrier kSeesDataset{.effect = Effect::kCommit, .reach = Reach::kDataset};
constexpr Barrier kChangesDataset{.effect = Effect::kInvalidate, .reach = Reach::kDataset};
constexpr Barrier kReloadsDataset{.effect = Effect::kForget, .reach = Reach::kDataset};
constexpr Barrier kSeesFile{.effect = Effect::kCommit, .reach = Reach::kFile};
constexpr Barrier kReloadsFile{.effect = Effect::kForget, .reach = Reach::kFile};
constexpr Barrier kSeesEverything{.effect = Effect::kCommit, .reach = Reach::kEverything};
constexpr Barrier kSeesIndexes{.effect = Effect::kStore, .reach = Reach::kEverything};
constexpr Barrier kStrongest{.effect = Effect::kForget, .reach = Reach::kEverything};

struct Row {
  Family family;
  int operation;
  Barrier barrier;
};

using enum Family;

// clang-format off
constexpr std::array kRows = std::to_array<Row>({
    {kDatasetGet, H5VL_DATASET_GET_DAPL, kNothing},
    {kDatasetGet, H5VL_DATASET_GET_DCPL, kNothing},
    {kDatasetGet, H5VL_DATASET_GET_SPACE, kNothing},
    {kDatasetGet, H5VL_DATASET_GET_TYPE, kNothing},
    {kDatasetGet, H5VL_DATASET_GET_SPACE_STATUS, kSeesDataset},
    {kDatasetGet, H5VL_DATASET_GET_STORAGE_SIZE, kSeesDataset},
    {kDatasetSpecific, H5VL_DATASET_FLUSH, kSeesDataset},
    {kDatasetSpecific, H5VL_DATASET_REFRESH, kReloadsDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_CHUNK_INDEX_TYPE, kNothing},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_OFFSET, kNothing},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_CHUNK_STORAGE_SIZE, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_NUM_CHUNKS, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_CHUNK_INFO_BY_IDX, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_CHUNK_INFO_BY_COORD, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_CHUNK_READ, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_CHUNK_ITER, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_GET_VLEN_BUF_SIZE, kSeesDataset},
    {kDatasetOptional, H5VL_NATIVE_DATASET_CHUNK_WRITE, kChangesDataset},

    {kFileSpecific, H5VL_FILE_FLUSH, kSeesFile},
    {kFileSpecific, H5VL_FILE_REOPEN, kNothing},
    {kFileSpecific, H5VL_FILE_IS_ACCESSIBLE, kNothing},
    {kFileSpecific, H5VL_FILE_DELETE, kNothing},
    {kFileSpecific, H5VL_FILE_IS_EQUAL, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_POST_OPEN, kNothing},
    {kFileOptional, 26 /* H5Fget_mpi_atomicity */, kNothing},
    {kFileOptional, 27 /* H5Fset_mpi_atomicity */, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_CLEAR_ELINK_CACHE, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_INFO, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MDC_CONF, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MDC_HR, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MDC_SIZE, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_RESET_MDC_HIT_RATE, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_SET_MDC_CONFIG, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_METADATA_READ_RETRY_INFO, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_START_MDC_LOGGING, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_STOP_MDC_LOGGING, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MDC_LOGGING_STATUS, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_RESET_PAGE_BUFFERING_STATS, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_PAGE_BUFFERING_STATS, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MDC_IMAGE_INFO, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_MIN_DSET_OHDR_FLAG, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_SET_MIN_DSET_OHDR_FLAG, kNothing},
    {kFileOptional, H5VL_NATIVE_FILE_GET_FILE_IMAGE, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_GET_FREE_SECTIONS, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_GET_FREE_SPACE, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_GET_SIZE, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_GET_EOA, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_GET_VFD_HANDLE, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_INCR_FILESIZE, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_SET_LIBVER_BOUNDS, kSeesFile},
    {kFileOptional, H5VL_NATIVE_FILE_START_SWMR_WRITE, kReloadsFile},

    {kGroupSpecific, H5VL_GROUP_UNMOUNT, kNothing},
    {kGroupSpecific, H5VL_GROUP_FLUSH, kNothing},
    {kGroupSpecific, H5VL_GROUP_REFRESH, kNothing},
    {kGroupOptional, 0 /* H5Giterate */, kNothing},
    {kGroupOptional, 1 /* H5Gget_objinfo */, kNothing},
    {kLinkSpecific, H5VL_LINK_DELETE, kNothing},
    {kLinkSpecific, H5VL_LINK_EXISTS, kNothing},
    {kLinkSpecific, H5VL_LINK_ITER, kNothing},

    {kObjectSpecific, H5VL_OBJECT_CHANGE_REF_COUNT, kNothing},
    {kObjectSpecific, H5VL_OBJECT_EXISTS, kNothing},
    {kObjectSpecific, H5VL_OBJECT_LOOKUP, kNothing},
    {kObjectSpecific, H5VL_OBJECT_VISIT, kNothing},
    {kObjectSpecific, H5VL_OBJECT_FLUSH, kSeesDataset},
    {kObjectSpecific, H5VL_OBJECT_REFRESH, kReloadsDataset},
    {kObjectOptional, H5VL_NATIVE_OBJECT_GET_COMMENT, kNothing},
    {kObjectOptional, H5VL_NATIVE_OBJECT_SET_COMMENT, kNothing},
    {kObjectOptional, H5VL_NATIVE_OBJECT_DISABLE_MDC_FLUSHES, kNothing},
    {kObjectOptional, H5VL_NATIVE_OBJECT_ENABLE_MDC_FLUSHES, kNothing},
    {kObjectOptional, H5VL_NATIVE_OBJECT_ARE_MDC_FLUSHES_DISABLED, kNothing},
    {kObjectOptional, H5VL_NATIVE_OBJECT_GET_NATIVE_INFO, kSeesIndexes},  // the size of a chunk index, by any path
    {kObjectCopy, 0, kSeesEverything},

    {kAttributeSpecific, H5VL_ATTR_DELETE, kNothing},
    {kAttributeSpecific, H5VL_ATTR_DELETE_BY_IDX, kNothing},
    {kAttributeSpecific, H5VL_ATTR_RENAME, kNothing},
    {kAttributeSpecific, H5VL_ATTR_EXISTS, kNothing},
    {kAttributeSpecific, H5VL_ATTR_ITER, kNothing},
});
// clang-format on

constexpr std::size_t kFamilies = static_cast<std::size_t>(kAttributeSpecific) + 1;
constexpr int kOperations = 32;

constexpr auto kTable = [] {
  std::array<std::array<Barrier, kOperations>, kFamilies> table;
  for (auto& family : table) family.fill(kStrongest);
  for (const Row& row : kRows) table.at(static_cast<std::size_t>(row.family)).at(row.operation) = row.barrier;
  return table;
}();

}  // namespace

Barrier barrier_for(Family family, int operation) noexcept {
  return operation >= 0 && operation < kOperations ? kTable[static_cast<std::size_t>(family)][operation] : kStrongest;
}

}  // namespace h5jet::vol
