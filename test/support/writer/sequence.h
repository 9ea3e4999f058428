// One seeded sequence of operations on two files, each checked against the model as it is made.
#pragma once

#include <array>
#include <functional>
#include <list>
#include <map>

#include "test/support/writer/format.h"
#include "test/support/writer/selection.h"

namespace writer {

// How often each thing happened, over all sequences.
using Tally = std::map<std::string, std::size_t>;

class Sequence {
 public:
  // h5jet must serve the writes to chunks of up to `fitting_bytes`.
  Sequence(std::uint64_t seed, std::size_t fitting_bytes, Tally& tally);

  // Leaves both files and their snapshots in the working folder. Throws with the story so far.
  void run();

 private:
  struct Handle {
    hid_t id;
    bool foreign = false;  // opened through an external link, or through a file id that has been closed
  };

  // A virtual dataset that shows its source as large as it was when the view was made.
  struct View {
    int file = 0;
    std::string path;  // empty if there is no view
    Shape extent;
    hid_t id = H5I_INVALID_HID;
  };

  // A dataset in a second open of its file, which names the native connector.
  struct NativeHandle {
    hid_t file = H5I_INVALID_HID;
    hid_t id = H5I_INVALID_HID;
  };

  struct Dataset {
    int number = 0;
    int file = 0;
    std::string group;  // the link in the root group that leads here; empty if none does
    std::string name;   // within that group; empty if the link is to the dataset itself
    hid_t anonymous_group = H5I_INVALID_HID;
    bool deleted = false;
    bool masked = false;  // a chunk has skipped a filter
    Format format;
    Model model;
    std::vector<Handle> handles;
    View view;
    NativeHandle native;

    [[nodiscard]] bool linked() const { return !group.empty(); }
    [[nodiscard]] std::string path() const { return "/" + group + (name.empty() ? "" : "/" + name); }
    // Where an element of the view is in the model.
    [[nodiscard]] std::size_t source_index(std::size_t index) const {
      return index_of(point_at(index, view.extent), model.extent);
    }
  };

  struct File {
    std::string name;
    hid_t id = H5I_INVALID_HID;
  };

  // The ways in which a process can go without closing its files.
  enum class Ending { underscore_exit, signal, exit, hand_over };

  void step();
  void with_story(const std::function<void()>& work);
  void save_story();
  void note(const std::string& text) { story_ += " " + text; }
  Dataset* any_dataset();
  Dataset* any_with_values();

  // data.cc. Each operation returns false if it does not apply now.
  bool write();
  bool write_rows();
  bool write_several();
  bool write_transformed();
  bool read();
  bool read_transformed();
  bool grow();
  bool shrink();
  bool use_view();
  void write_to(hid_t id, Dataset& dataset, const Selection& selection, hid_t transfer = H5P_DEFAULT, int added = 0);
  void read_from(hid_t id, const Dataset& dataset, const Selection& selection, hid_t transfer = H5P_DEFAULT);
  void read_all(hid_t id, const Dataset& dataset);
  void read_all_transformed(Dataset& dataset);
  [[nodiscard]] bool can_use_view(const Dataset& dataset) const;
  bool open_view(Dataset& dataset);
  void read_view(const Dataset& dataset, const Selection& selection);
  std::vector<int> random_values(std::size_t count);
  void count_write(std::initializer_list<const Dataset*> datasets);
  void resize(Dataset& dataset, const Shape& extent);

  // chunks.cc
  bool write_chunk();
  bool read_chunk();
  bool query_chunks();
  void query_chunks_of(Dataset& dataset);
  void renew_chunk(Model& model, const Shape& origin);

  // objects.cc
  bool create();
  bool open_handle();
  bool close_handle();
  bool link();
  bool unlink();
  bool copy();
  hid_t handle(Dataset& dataset);
  hid_t open(Dataset& dataset);
  void close_all_handles(Dataset& dataset);
  void forget_unreachable();
  void make_view(Dataset& dataset);
  void close_view(View& view);
  void remove_view(View& view);
  std::string unused_link(int file);

  // files.cc
  bool flush();
  bool take_image();
  bool refresh();
  bool toggle_mount();
  bool close_one_file();
  bool reopen_files();
  bool start_swmr();
  void close_foreign_handles(int file);
  void create_files();
  void close_files();
  void choose_access();
  hid_t file(int index);
  Id root(int index);
  void expect(const std::string& name, int file);
  void snapshot(int file);
  std::string snapshot_name();

  // forks.cc
  static constexpr std::size_t kWaysToLook = 5;
  bool read_in_child();
  void look_at(Dataset& dataset, std::size_t way);

  // outside.cc
  bool overwrite_chunk();
  bool write_in_another_process();
  bool use_native_handle();
  void close_native_handle(NativeHandle& native);

  // endings.cc
  void end_in_child(Ending ending);
  bool flush_and_rewrite_in_place();

  std::uint64_t seed_;
  std::size_t fitting_bytes_;
  Tally& tally_;
  Dice dice_;
  std::string story_;

  bool latest_format_ = false;
  bool user_block_ = false;
  bool in_memory_ = false;
  bool locking_ = true;
  bool mounted_ = false;  // file 1, on file 0's /mount
  bool has_mounted_ = false;
  bool swmr_ = false;
  H5F_close_degree_t degree_ = H5F_CLOSE_WEAK;
  Id access_{H5Pcreate(H5P_FILE_ACCESS)};
  std::array<File, 2> files_;
  std::list<Dataset> datasets_;
  int datasets_made_ = 0;
  int snapshots_ = 0;
};

}  // namespace writer
