// A file that the user has named for a report of `h5jet profile`.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace h5jet::profile {

// Opened before the run, so that a wrong path does not waste it. An empty path stands for no file.
class ReportFile {
 public:
  // An existing file with either of these is taken for an earlier report.
  struct Marks {
    std::string_view extension;
    std::string_view beginning;
  };

  // Throws if the file cannot be written, or holds something other than an earlier report. Leaves its contents alone.
  ReportFile(const std::string& path, const Marks& marks);

  // Removes the earlier report. Throws if it cannot.
  void clear();

  // Warns and returns false if it fails.
  bool write(const std::function<std::string()>& make_text);

 private:
  struct Close {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
  };

  [[nodiscard]] std::string failure() const;

  std::string path_;
  bool has_earlier_report_ = false;
  std::unique_ptr<std::FILE, Close> stream_;
};

}  // namespace h5jet::profile
