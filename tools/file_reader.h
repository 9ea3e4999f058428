// Small reads of an HDF5 file's own bytes, for what the library does not report.
#pragma once

#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "metadata/block.h"

namespace h5jet::tools {

class FileReader {
 public:
  // Throws if the file has no superblock.
  explicit FileReader(const std::string& path);

  [[nodiscard]] const metadata::Format& format() const { return format_; }

  // Whether the file has these bytes. As everywhere in HDF5, an address counts from the superblock.
  [[nodiscard]] bool contains(std::uint64_t address, std::uint64_t size) const;

  // Empty unless the file has all the bytes. They are valid until the next read.
  ConstBytes read(std::uint64_t address, std::uint64_t size);

 private:
  std::ifstream stream_;
  std::uint64_t file_bytes_;
  metadata::Format format_;
  std::uint64_t buffer_address_ = 0;
  std::vector<std::byte> buffer_;
};

}  // namespace h5jet::tools
