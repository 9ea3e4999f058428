#include "tools/file_reader.h"

#include <algorithm>
#include <stdexcept>

#include "metadata/superblock.h"

namespace h5jet::tools {
namespace {

constexpr std::uint64_t kSmallestRead = 4096;

bool read_at(std::ifstream& stream, std::uint64_t offset, Bytes bytes) {
  stream.clear();
  stream.seekg(static_cast<std::streamoff>(offset));
  return stream.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size())).good();
}

}  // namespace

FileReader::FileReader(const std::string& path)
    : stream_(path, std::ios::binary | std::ios::ate), file_bytes_(static_cast<std::uint64_t>(stream_.tellg())) {
  const auto format =
      metadata::find_format([&](std::uint64_t offset, Bytes bytes) { return read_at(stream_, offset, bytes); });
  if (!format) throw std::runtime_error(path + " has a damaged superblock");
  format_ = *format;
}

bool FileReader::contains(std::uint64_t address, std::uint64_t size) const {
  const std::uint64_t end = file_bytes_ - format_.base;
  return address <= end && size <= end - address;
}

ConstBytes FileReader::read(std::uint64_t address, std::uint64_t size) {
  if (!contains(address, size)) return {};
  if (address < buffer_address_ || address + size > buffer_address_ + buffer_.size()) {
    buffer_address_ = address;
    buffer_.resize(std::max(size, std::min(kSmallestRead, file_bytes_ - format_.base - address)));
    if (!read_at(stream_, format_.base + address, buffer_)) {
      buffer_.clear();
      return {};
    }
  }
  return ConstBytes(buffer_).subspan(address - buffer_address_, size);
}

}  // namespace h5jet::tools
