#include "test/support/writer/sequence.h"

#include "test/support/writer/snapshot.h"

namespace writer {
namespace {

constexpr int kSteps = 60;

}  // namespace

Sequence::Sequence(std::uint64_t seed, std::size_t fitting_bytes, Tally& tally)
    : seed_(seed), fitting_bytes_(fitting_bytes), tally_(tally), dice_(seed) {}

void Sequence::run() {
  with_story([this] {
    create_files();
    for (int i = 0; i < kSteps; ++i) step();
    note("\nend");
    close_files();
    // By the seed and not by the dice, so that any run of sequences has its share of each ending.
    if (const std::uint64_t turn = seed_ % 12; turn <= static_cast<std::uint64_t>(Ending::hand_over)) {
      end_in_child(static_cast<Ending>(turn));
      return;
    }
    for (const int index : {0, 1}) expect(files_[index].name, index);
    save_story();
  });
}

// Puts the story so far in front of any failure.
void Sequence::with_story(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(story_ + "\nsequence " + std::to_string(seed_) + " failed: " + error.what());
  }
}

void Sequence::save_story() { save(std::to_string(seed_) + ".story", story_.data(), story_.size()); }

void Sequence::step() {
  struct Operation {
    const char* name;
    bool (Sequence::*run)();
    std::size_t weight;
  };
#define OPERATION(name, weight) \
  Operation { #name, &Sequence::name, weight }
  static constexpr std::array kOperations{
      OPERATION(write, 60),
      OPERATION(write_rows, 4),
      OPERATION(write_several, 3),
      OPERATION(write_transformed, 4),
      OPERATION(read, 20),
      OPERATION(read_transformed, 4),
      OPERATION(grow, 8),
      OPERATION(shrink, 4),
      OPERATION(use_view, 8),
      OPERATION(write_chunk, 5),
      OPERATION(read_chunk, 3),
      OPERATION(query_chunks, 5),
      OPERATION(create, 10),
      OPERATION(open_handle, 5),
      OPERATION(close_handle, 16),
      OPERATION(link, 4),
      OPERATION(unlink, 4),
      OPERATION(copy, 4),
      OPERATION(flush, 4),
      OPERATION(take_image, 2),
      OPERATION(refresh, 2),
      OPERATION(toggle_mount, 3),
      OPERATION(close_one_file, 4),
      OPERATION(reopen_files, 2),
      OPERATION(start_swmr, 2),
      OPERATION(read_in_child, 2),
      OPERATION(overwrite_chunk, 16),
      OPERATION(write_in_another_process, 1),
      OPERATION(use_native_handle, 6),
  };
#undef OPERATION
  std::size_t total = 0;
  for (const Operation& operation : kOperations) total += operation.weight;
  for (;;) {
    const Operation* chosen = kOperations.data();
    for (std::size_t roll = dice_.below(total); roll >= chosen->weight; ++chosen) roll -= chosen->weight;
    const std::size_t told = story_.size();
    story_.append("\n").append(chosen->name);
    std::size_t& count = tally_[chosen->name];
    if ((this->*chosen->run)()) {
      ++count;
      forget_unreachable();
      return;
    }
    story_.resize(told);
  }
}

Sequence::Dataset* Sequence::any_dataset() {
  if (datasets_.empty()) return nullptr;
  Dataset& dataset = *std::next(datasets_.begin(), static_cast<std::ptrdiff_t>(dice_.below(datasets_.size())));
  note("#" + std::to_string(dataset.number));
  return &dataset;
}

Sequence::Dataset* Sequence::any_with_values() {
  Dataset* dataset = any_dataset();
  return dataset != nullptr && !dataset->model.values.empty() ? dataset : nullptr;
}

}  // namespace writer
