// One rank alone makes an independent call, as the first use of a file that all ranks have just opened.
//
//   lone_calls read_only|writable collective|independent CASE...
//
// The second word says how metadata is read. A case is "RANK MOMENT DATASET CALL", and its moment is one of:
//   opened    all ranks have opened the dataset
//   flushed   they have also flushed the file, after which HDF5 broadcasts each piece of metadata anew
//   nameless  as flushed, but they have opened it as a reference would, so HDF5 does not know its path
//   unopened  the lone rank opens the dataset itself
// Each case logs the call's answer, which is negative if the call fails.
#include <map>
#include <sstream>

#include "shared_file.h"

namespace {

constexpr hsize_t kSecondChunk[] = {kChunk};

long read_part(hid_t dataset) {
  const hsize_t count = 3;
  const hid_t memory = H5Screate_simple(1, &count, nullptr);
  const hid_t space = H5Screate_simple(1, &kLength, nullptr);
  MUST(H5Sselect_hyperslab(space, H5S_SELECT_SET, kSecondChunk, nullptr, &count, nullptr));
  int values[count] = {};
  const herr_t status = H5Dread(dataset, H5T_NATIVE_INT, memory, space, H5P_DEFAULT, values);
  MUST(H5Sclose(memory));
  MUST(H5Sclose(space));
  return status < 0 ? -1 : values[0] + values[1] + values[2];
}

long read_multi(hid_t dataset) {
  Values values{};
  hid_t type = H5T_NATIVE_INT;
  hid_t all = H5S_ALL;
  void* buffer = values.data();
  return H5Dread_multi(1, &dataset, &type, &all, &all, H5P_DEFAULT, &buffer) < 0 ? -1 : values.back();
}

long read_chunk(hid_t dataset) {
  std::array<unsigned char, 2 * kChunk * sizeof(int)> stored{};
  std::uint32_t mask = 0;
  if (H5Dread_chunk(dataset, H5P_DEFAULT, kSecondChunk, &mask, stored.data()) < 0) return -1;
  return std::accumulate(stored.begin(), stored.end(), 0L);
}

long read_attribute(hid_t dataset) {
  int value = 0;
  const hid_t attribute = MUST(H5Aopen(dataset, "note", H5P_DEFAULT));
  MUST(H5Aread(attribute, H5T_NATIVE_INT, &value));
  MUST(H5Aclose(attribute));
  return value;
}

long iterate_chunks(hid_t dataset) {
  long bytes = 0;
  const auto add = [](const hsize_t*, unsigned, haddr_t, hsize_t size, void* sum) {
    *static_cast<long*>(sum) += size;
    return 0;
  };
  return H5Dchunk_iter(dataset, H5P_DEFAULT, add, &bytes) < 0 ? -1 : bytes;
}

// Asks one question of a new id, and closes it.
template <typename Question>
long ask(hid_t id, Question question) {
  const long answer = question(MUST(id));
  MUST(H5Idec_ref(id));
  return answer;
}

// The answer of a function that gives it through its last argument.
template <typename Answer, typename Function, typename... Arguments>
long output_of(Function function, Arguments... arguments) {
  Answer answer{};
  return function(arguments..., &answer) < 0 ? -1 : static_cast<long>(answer);
}

// clang-format off
const std::map<std::string, long (*)(hid_t)> kCalls{
    {"read", [](hid_t d) { return read_sum(d); }},
    {"read_part", read_part},
    {"read_multi", read_multi},
    {"write", [](hid_t d) -> long { static int writes = 0; return write_from(1000 * this_rank() + ++writes, d); }},
    {"space", [](hid_t d) { return ask(H5Dget_space(d), H5Sget_simple_extent_npoints); }},
    {"type", [](hid_t d) { return ask(H5Dget_type(d), H5Tget_size); }},
    {"creation_list", [](hid_t d) { return ask(H5Dget_create_plist(d), H5Pget_nfilters); }},
    {"access_list", [](hid_t d) { return ask(H5Dget_access_plist(d), H5Iget_type); }},
    {"storage_size", [](hid_t d) -> long { return H5Dget_storage_size(d); }},
    {"space_status", [](hid_t d) { return output_of<H5D_space_status_t>(H5Dget_space_status, d); }},
    {"chunk_count", [](hid_t d) { return output_of<hsize_t>(H5Dget_num_chunks, d, H5S_ALL); }},
    {"chunk_size", [](hid_t d) { return output_of<hsize_t>(H5Dget_chunk_storage_size, d, kSecondChunk); }},
    {"chunk_info", [](hid_t d) {
       return output_of<hsize_t>(H5Dget_chunk_info, d, H5S_ALL, 1, nullptr, nullptr, nullptr); }},
    {"chunk_info_by_coord", [](hid_t d) {
       return output_of<hsize_t>(H5Dget_chunk_info_by_coord, d, kSecondChunk, nullptr, nullptr); }},
    {"iterate_chunks", iterate_chunks},
    {"read_chunk", read_chunk},
    {"read_attribute", read_attribute},
    {"object_info", [](hid_t d) -> long {
       H5O_info2_t info{};
       return H5Oget_info3(d, &info, H5O_INFO_ALL) < 0 ? -1 : info.num_attrs; }},
    {"file_name", [](hid_t d) -> long { return H5Fget_name(d, nullptr, 0); }},
};
// clang-format on

hid_t open_dataset(hid_t file, const std::string& path, bool by_token) {
  if (!by_token) return MUST(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  H5O_info2_t info{};
  MUST(H5Oget_info_by_name3(file, path.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
  return MUST(H5Oopen_by_token(file, info.token));
}

void run_case(const std::string& text, bool writable, bool collective_metadata) {
  int lone_rank = 0;
  std::string moment;
  std::string path;
  std::string call;
  std::istringstream(text) >> lone_rank >> moment >> path >> call;

  const hid_t file = open_shared(writable, collective_metadata);
  const bool opens_alone = moment == "unopened";
  const hid_t shared = opens_alone ? H5I_INVALID_HID : open_dataset(file, path, moment == "nameless");
  if (moment == "flushed" || moment == "nameless") MUST(H5Fflush(shared, H5F_SCOPE_LOCAL));
  long answer = 0;
  if (this_rank() == lone_rank) {
    work_alone(text);
    const hid_t dataset = opens_alone ? MUST(H5Dopen2(file, path.c_str(), H5P_DEFAULT)) : shared;
    H5E_BEGIN_TRY { answer = kCalls.at(call)(dataset); }
    H5E_END_TRY
    if (opens_alone) MUST(H5Dclose(dataset));
    work_alone("");
  }
  if (!opens_alone) MUST(H5Dclose(shared));
  MUST(H5Fclose(file));
  log_with_counts(text + " = " + std::to_string(answer));
}

}  // namespace

int main(int count, char** words) {
  MPI_Init(&count, &words);
  if (count < 4) give_up("usage: lone_calls read_only|writable collective|independent CASE...");
  for (int i = 3; i < count; ++i) {
    run_case(words[i], std::string(words[1]) == "writable", std::string(words[2]) == "collective");
  }
  MPI_Finalize();
}
