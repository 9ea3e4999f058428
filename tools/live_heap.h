// Which objects of a file's global heap are in use. HDF5 keeps no list of the heap's collections, and leaves their
// objects behind when it deletes a dataset or an attribute. So an object is live only if a live value names it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "freespace/range.h"
#include "tools/file_reader.h"
#include "tools/stored_type.h"

namespace h5jet::tools {

// Keeps a bit for each object, and none of their content. Ignores a heap ID that leads to no valid collection.
class LiveHeap {
 public:
  explicit LiveHeap(FileReader& file) : file_(file) {}

  // Marks the objects that these stored elements name. Reads from the file, so `elements` must not be its buffer.
  void mark(const StoredType& type, ConstBytes elements);

  // Marks what the marked sequences name in their turn. Call it while the types given to `mark` still exist.
  void follow_sequences();

  // Calls `visit` with the start of each collection in use, and the number of its bytes that are live.
  void measure(const std::function<void(freespace::Range)>& visit);

 private:
  using Marks = std::vector<bool>;  // by an object's index

  struct Collection {
    std::uint64_t size = 0;
    Marks live;
  };
  struct HeapObject {
    std::size_t index = 0;
    std::uint64_t address = 0;  // of its content
    std::uint64_t size = 0;
    std::uint64_t stored_size = 0;  // with its header and padding
  };

  void mark_element(const StoredType& type, ConstBytes element);
  void mark_object(ConstBytes heap_id, const StoredType* content);
  void mark_content(const StoredType& type, const HeapObject& object);
  Collection* find_collection(std::uint64_t address);
  std::vector<HeapObject> list_objects(std::uint64_t address, std::uint64_t size);

  FileReader& file_;
  std::map<std::uint64_t, Collection> collections_;  // by address; they never overlap
  // Sequences whose elements name further objects, by their base type and their collection's address.
  std::map<std::pair<const StoredType*, std::uint64_t>, Marks> sequences_;
};

}  // namespace h5jet::tools
