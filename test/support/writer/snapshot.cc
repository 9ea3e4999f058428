#include "test/support/writer/snapshot.h"

#include <glob.h>

#include <cstdint>
#include <cstdio>
#include <string_view>

namespace writer {
namespace {

std::string summary(const std::string& path, const Shape& extent, const std::vector<int>& values) {
  std::string line = path + " extent";
  for (const hsize_t length : extent) line += " " + std::to_string(length);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(int));
  return line + " hash " + std::to_string(std::hash<std::string_view>()(bytes));
}

std::string counted(std::size_t chunks) { return " chunks " + std::to_string(chunks); }

std::string observe(hid_t file, const std::string& expected) {
  const std::string path = expected.substr(0, expected.find(' '));
  const Id dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
  const Shape extent = extent_of(dataset);
  std::vector<int> values(volume(extent));
  MUST(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()));
  hsize_t chunks = 0;
  MUST(H5Dget_num_chunks(dataset, H5S_ALL, &chunks));
  return summary(path, extent, values) + (expected.find("chunks") == std::string::npos ? "" : counted(chunks));
}

std::size_t check_snapshot(const std::string& name) {
  // A copy of an open file carries its writer's mark, which `h5clear` would remove in the same way.
  const Id access(H5Pcreate(H5P_FILE_ACCESS));
  const hbool_t clear = name.find("closed") == std::string::npos;
  MUST(H5Pset(access, "clear_status_flags", &clear));
  const Id file(H5Fopen(name.c_str(), H5F_ACC_RDONLY, access));
  std::size_t datasets = 0;
  std::string line;
  for (const unsigned char letter : load(name + ".expected")) {
    if (letter != '\n') {
      line += static_cast<char>(letter);
      continue;
    }
    const std::string found = observe(file, line);
    if (found != line) throw std::runtime_error(line.append(" was expected, not ").append(found));
    line.clear();
    ++datasets;
  }
  return datasets;
}

}  // namespace

std::string expectation(const std::string& path, const Model& model) {
  return summary(path, model.extent, model.values) + (model.may_have_more ? "" : counted(model.allocated.size())) +
         "\n";
}

void save(const std::string& name, const void* data, std::size_t size) {
  std::FILE* stream = std::fopen(name.c_str(), "wb");
  REQUIRE(stream != nullptr && std::fwrite(data, 1, size, stream) == size && std::fclose(stream) == 0);
}

Bytes load(const std::string& name) {
  std::FILE* stream = std::fopen(name.c_str(), "rb");
  REQUIRE(stream != nullptr && std::fseek(stream, 0, SEEK_END) == 0);
  Bytes bytes(std::ftell(stream));
  REQUIRE(std::fseek(stream, 0, SEEK_SET) == 0);
  REQUIRE((bytes.empty() || std::fread(bytes.data(), bytes.size(), 1, stream) == 1) && std::fclose(stream) == 0);
  return bytes;
}

std::size_t check_snapshots() {
  glob_t names{};
  REQUIRE(glob("*.h5", 0, nullptr, &names) == 0);
  std::size_t datasets = 0;
  for (std::size_t i = 0; i < names.gl_pathc; ++i) {
    try {
      datasets += check_snapshot(names.gl_pathv[i]);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(std::string(names.gl_pathv[i]) + ": " + error.what());
    }
  }
  globfree(&names);
  return datasets;
}

}  // namespace writer
