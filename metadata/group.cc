#include "metadata/group.h"

#include "metadata/btree1.h"
#include "metadata/chunk_index.h"
#include "metadata/fractal_heap.h"

namespace h5jet::metadata {
namespace {

constexpr std::size_t kUsualSymbols = 8;  // in a full node, unless the file was created with another number

// Flags of a link message.
constexpr unsigned kNameWidthBits = 0x03;
constexpr unsigned kHasCreationOrder = 0x04;
constexpr unsigned kHasLinkType = 0x08;
constexpr unsigned kHasCharacterSet = 0x10;

// Flags of a link info message.
constexpr unsigned kTracksOrder = 0x01;
constexpr unsigned kIndexesOrder = 0x02;

bool wants_members(const GoalPtr& goal) { return std::holds_alternative<goal::Descendants>(*goal); }
bool wants_links(const GoalPtr& goal) { return wants_members(goal) || std::holds_alternative<goal::Links>(*goal); }

void add_symbol_node(Children& out, std::uint64_t address, std::size_t room, const GoalPtr& goal) {
  constexpr std::size_t kCachedPart = 24;  // of an entry, after its name and its header's address
  const std::size_t entry_size = out.format().length_size + out.format().address_size + kCachedPart;
  out.add(address, 0, 8 + (room * entry_size), [address, room, goal](ConstBytes bytes, Children& next) {
    Fields in(bytes, next.format());
    in.expect("SNOD");
    in.take(2);
    const std::size_t symbols = in.number(2);
    if (symbols > room) return add_symbol_node(next, address, symbols, goal);
    for (std::size_t i = 0; i < symbols && in.ok() && wants_members(goal); ++i) {
      in.length();
      add_object_header(next, in.address(), goal);
      in.take(kCachedPart);
    }
  });
}

void add_local_heap(Children& out, std::uint64_t address) {
  out.add(address, 0, 8 + (2 * out.format().length_size) + out.format().address_size,
          [](ConstBytes bytes, Children& next) {
            Fields in(bytes, next.format());
            in.expect("HEAP");
            in.take(4);
            const std::uint64_t size = in.length();
            in.length();  // the head of its free list
            next.add(in.address(), 0, size);
          });
}

}  // namespace

void follow_symbol_table(Fields message, const GoalPtr& goal, Children& out) {
  if (!wants_links(goal) && !std::holds_alternative<goal::LinkCount>(*goal)) return;
  const auto follow = [goal](Fields /*key*/, std::uint64_t node, Children& next) {
    add_symbol_node(next, node, kUsualSymbols, goal);
  };
  add_btree1(out, message.address(),
             {.key_size = out.format().length_size,
              .usual_entries = 32,
              .visits = [](Fields /*low*/, Fields /*high*/) { return true; },
              .follow = follow});
  if (wants_links(goal)) add_local_heap(out, message.address());
}

void follow_link_info(Fields message, const GoalPtr& goal, Children& out) {
  if (!wants_links(goal)) return;
  message.take(1);
  const unsigned flags = message.byte();
  message.take((flags & kTracksOrder) != 0 ? 8 : 0);
  // HDF5 packs a heap's objects. The members after a gap, which a deleted link leaves, are missed.
  const auto follow_links = [goal](ConstBytes objects, Children& next) {
    for (Fields in(objects, next.format()); in.ok() && wants_members(goal);) follow_link(in, goal, next);
  };
  add_fractal_heap(out, message.address(), follow_links);
  const auto everything = std::make_shared<const ChunkSearch>(ChunkSearch{.whole_index = true});
  add_btree2(out, message.address(), everything);
  if ((flags & kIndexesOrder) != 0) add_btree2(out, message.address(), everything);
}

void follow_link(Fields& message, const GoalPtr& goal, Children& out) {
  message.expect("\x01");
  const unsigned flags = message.byte();
  const bool is_hard = (flags & kHasLinkType) == 0 || message.byte() == 0;
  message.take(((flags & kHasCreationOrder) != 0 ? 8 : 0) + ((flags & kHasCharacterSet) != 0 ? 1 : 0));
  message.take(message.number(std::size_t{1} << (flags & kNameWidthBits)));
  if (!is_hard) {
    message.take(message.number(2));
  } else if (const std::uint64_t address = message.address(); wants_members(goal)) {
    add_object_header(out, address, goal);
  }
}

}  // namespace h5jet::metadata
