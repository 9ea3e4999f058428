#include "metadata/object_header.h"

#include "metadata/dataset.h"
#include "metadata/fields.h"
#include "metadata/group.h"

namespace h5jet::metadata {
namespace {

constexpr std::size_t kFirstRead = 512;  // HDF5's own guess at the size of a header

enum MessageType : std::uint8_t {
  kDataspace = 0x01,
  kLinkInfo = 0x02,
  kLink = 0x06,
  kLayout = 0x08,
  kContinuation = 0x10,
  kSymbolTable = 0x11,
};
constexpr unsigned kSharedMessage = 0x02;

// Flags of a version 2 header.
constexpr unsigned kSizeWidthBits = 0x03;
constexpr unsigned kHasMessageOrder = 0x04;
constexpr unsigned kHasAttributeLimits = 0x10;
constexpr unsigned kHasTimes = 0x20;

// What one block of a header passes on to its continuations.
struct HeaderState {
  GoalPtr goal;
  bool version_2 = false;
  bool has_message_order = false;
  Dataspace space;
};

void parse_messages(ConstBytes bytes, HeaderState state, Children& out);

void add_continuation(Fields in, const HeaderState& state, Children& out) {
  const std::uint64_t address = in.address();
  out.add(address, 0, in.length(), [state](ConstBytes bytes, Children& next) {
    codec::Reader block(bytes);
    if (state.version_2) block.expect("OCHK");
    parse_messages(block.rest(), state, next);
  });
}

void parse_messages(ConstBytes bytes, HeaderState state, Children& out) {
  std::vector<Fields> continuations;
  Fields in(bytes, out.format());
  while (true) {
    const std::uint64_t type = in.number(state.version_2 ? 1 : 2);
    const std::uint64_t size = in.number(2);
    const unsigned flags = in.byte();
    in.take(!state.version_2 ? 3 : state.has_message_order ? 2 : 0);
    Fields body(in.take(size), out.format());
    if (!in.ok()) break;
    if ((flags & kSharedMessage) != 0) continue;
    if (type == kDataspace) state.space = parse_dataspace(body);
    if (type == kLayout) follow_layout(body, state.space, *state.goal, out);
    if (type == kSymbolTable) follow_symbol_table(body, state.goal, out);
    if (type == kLinkInfo) follow_link_info(body, state.goal, out);
    if (type == kLink) follow_link(body, state.goal, out);
    if (type == kContinuation) continuations.push_back(body);
  }
  for (const Fields& body : continuations) add_continuation(body, state, out);
}

void add_first_block(Children& out, std::uint64_t address, std::uint64_t size, GoalPtr goal) {
  out.add(address, 0, size, [address, size, goal = std::move(goal)](ConstBytes bytes, Children& next) {
    HeaderState state{.goal = goal, .version_2 = !bytes.empty() && bytes[0] != std::byte{1}};
    Fields in(bytes, next.format());
    std::uint64_t message_bytes = 0;
    if (state.version_2) {
      in.expect("OHDR\x02");
      const unsigned flags = in.byte();
      state.has_message_order = (flags & kHasMessageOrder) != 0;
      in.take(((flags & kHasTimes) != 0 ? 16 : 0) + ((flags & kHasAttributeLimits) != 0 ? 4 : 0));
      message_bytes = in.number(std::size_t{1} << (flags & kSizeWidthBits));
    } else {
      in.take(8);  // the version, and the counts of messages and links
      message_bytes = in.number(4);
      in.take(4);
    }
    if (!in.ok()) return;
    const std::uint64_t whole = bytes.size() - in.rest().size() + message_bytes + kChecksumSize;
    if (size == kFirstRead && whole > size) return add_first_block(next, address, whole, goal);
    parse_messages(in.rest().first(std::min<std::uint64_t>(message_bytes, in.rest().size())), state, next);
  });
}

}  // namespace

void add_object_header(Children& out, std::uint64_t address, GoalPtr goal) {
  add_first_block(out, address, kFirstRead, std::move(goal));
}

}  // namespace h5jet::metadata
