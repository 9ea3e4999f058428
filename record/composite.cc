#include "record/composite.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace h5jet::record {
namespace {

// Calls `convert` on runs of records that stay in the first-level cache while it makes several passes over them.
template <typename Convert>
void in_blocks(const ConstRecordArray& source, const RecordArray& target, Convert convert) {
  constexpr std::size_t kBlockBytes = 16 * kKiB;
  constexpr std::size_t kFewestRecords = 16;  // fewer would not pay for the calls
  if (source.count() <= kFewestRecords) {
    convert(source, target);
    return;
  }
  const std::size_t block = std::max(kFewestRecords, kBlockBytes / (source.record_size() + target.record_size()));
  for (std::size_t first = 0; first < source.count(); first += block) {
    const std::size_t count = std::min(block, source.count() - first);
    convert(source.slice(first, count), target.slice(first, count));
  }
}

class ArrayKernel final : public Kernel {
 public:
  ArrayKernel(Conversion element, std::size_t length) : element_(std::move(element)), length_(length) {}

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    if (source.stride() == source.record_size() && target.stride() == target.record_size()) {
      run_packed(source.data(), target.data(), source.count() * length_);
    } else if (length_ >= std::min(kLong, source.count())) {
      for (std::size_t i = 0; i < source.count(); ++i) {
        run_packed(source[i].buffer().data(), target[i].buffer().data(), length_);
      }
    } else {
      in_blocks(source, target, [this](const ConstRecordArray& from, const RecordArray& to) {
        for (std::size_t i = 0; i < length_; ++i) {
          element_.run(from.field(i * element_.source_size(), element_.source_size()),
                       to.field(i * element_.target_size(), element_.target_size()));
        }
      });
    }
  }

 private:
  static constexpr std::size_t kLong = 12;  // from this length, convert array by array, not index by index

  void run_packed(const std::byte* source, std::byte* target, std::size_t count) const noexcept {
    element_.run(ConstRecordArray::unchecked(source, element_.source_size(), count, element_.source_size()),
                 RecordArray::unchecked(target, element_.target_size(), count, element_.target_size()));
  }

  Conversion element_;
  std::size_t length_;
};

class RecordKernel final : public Kernel {
 public:
  explicit RecordKernel(std::vector<Member> members) : members_(std::move(members)) {}

  void run(const ConstRecordArray& source, const RecordArray& target) const noexcept override {
    in_blocks(source, target, [this](const ConstRecordArray& from, const RecordArray& to) {
      for (const auto& [source_offset, target_offset, conversion] : members_) {
        conversion.run(from.field(source_offset, conversion.source_size()),
                       to.field(target_offset, conversion.target_size()));
      }
    });
  }

 private:
  std::vector<Member> members_;
};

// True if `next` follows `member` directly on both sides, and both are copies or share their kernel.
bool continues(const Member& member, const Member& next) {
  return next.source_offset == member.source_offset + member.conversion.source_size() &&
         next.target_offset == member.target_offset + member.conversion.target_size() &&
         next.conversion.kernel() == member.conversion.kernel();
}

// Merges adjacent members with the same conversion into one copy or one array.
std::vector<Member> merge_runs(const std::vector<Member>& members) {
  std::vector<Member> merged;
  for (std::size_t first = 0, end = 1; first < members.size(); first = end++) {
    while (end < members.size() && continues(members[end - 1], members[end])) ++end;
    const Member& last = members[end - 1];
    Member& run = merged.emplace_back(members[first]);
    run.conversion = run.conversion.is_identity()
                         ? Conversion::identity(last.source_offset + last.conversion.source_size() - run.source_offset)
                         : convert_arrays(run.conversion, end - first);
  }
  return merged;
}

}  // namespace

Conversion convert_arrays(const Conversion& element, std::size_t length) {
  if (length == 1) return element;
  if (element.is_identity()) return Conversion::identity(length * element.source_size());
  Conversion::Traits traits = element.traits();
  traits.source_size *= length;
  traits.target_size *= length;
  return {traits, std::make_shared<ArrayKernel>(element, length)};
}

Conversion convert_records(std::size_t source_size, std::size_t target_size, std::vector<Member> members) {
  std::ranges::sort(members, {}, &Member::target_offset);
  members = merge_runs(members);
  if (members.size() == 1 && members[0].conversion.source_size() == source_size &&
      members[0].conversion.target_size() == target_size) {
    return members[0].conversion;
  }
  std::size_t read = 0;
  std::size_t written = 0;
  bool keeps_zeros = true;
  bool computes_floats = false;
  for (const Member& member : members) {
    const Conversion::Traits& part = member.conversion.traits();
    read += part.reads_whole_source ? part.source_size : 0;
    written += part.writes_whole_target ? part.target_size : 0;
    keeps_zeros &= part.keeps_zeros;
    computes_floats |= part.computes_floats;
  }
  return {{.source_size = source_size,
           .target_size = target_size,
           .reads_whole_source = read == source_size,
           .writes_whole_target = written == target_size,
           .keeps_zeros = keeps_zeros,
           .computes_floats = computes_floats},
          std::make_shared<RecordKernel>(std::move(members))};
}

}  // namespace h5jet::record
