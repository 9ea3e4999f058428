/* The interface between h5jet's free-space manager and a class of free sections. C99.
 *
 * A section is a free range of a file, and its class decides how it is kept, merged and handed out. The manager owns
 * the ranges: callbacks work on copies, and an answer that reaches outside the section is refused and counted as a
 * fault. Calls for one file never overlap, but calls for different files may. A callback must not call HDF5.
 *
 * Every callback may be null, and then does what its comment gives as the default. */
#ifndef H5JET_SECTION_CLASS_H_
#define H5JET_SECTION_CLASS_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define H5JET_SECTION_CLASS_VERSION 1
#define H5JET_FIRST_OUTSIDE_TYPE 256 /* lower types are h5jet's own */
#define H5JET_LONGEST_CLASS_NAME 15
#define H5JET_LARGEST_SERIAL_SIZE 256

/* Flag: at close, the whole disk blocks inside each section go back to the file system. */
#define H5JET_CLASS_PUNCH 1U

typedef struct h5jet_section {
  uint64_t offset; /* from the first byte of the file, user block included */
  uint64_t size;
  uint64_t state; /* the class's own: a number or a pointer; starts as 0 */
  uint32_t type;  /* of its class */
} h5jet_section;

typedef struct h5jet_request {
  uint64_t size;
  uint64_t alignment; /* the offset must be a multiple of this; at least 1 */
  uint64_t file_size;
  bool metadata; /* as opposed to the values of a dataset */
} h5jet_request;

typedef enum h5jet_merge_answer {
  H5JET_MERGE_NEVER, /* stay apart */
  H5JET_MERGE_YIELD, /* the neighbour may absorb this section */
  H5JET_MERGE_ABSORB /* this section would absorb the neighbour; if both would, the class listed first does */
} h5jet_merge_answer;

typedef struct h5jet_section_class h5jet_section_class;
struct h5jet_section_class {
  uint32_t version;     /* H5JET_SECTION_CLASS_VERSION */
  uint32_t type;        /* marks the class's sections in a ledger, so it must never change */
  const char* name;     /* of a-z, 0-9 and _ */
  uint32_t serial_size; /* bytes that each section adds to the ledger */
  uint32_t flags;
  void* cls_private; /* each file has its own copy of this table, in which init_cls may set this */

  /* Once for each file. If init_cls returns false, the file goes without the class. */
  bool (*init_cls)(h5jet_section_class* cls, uint64_t block_size);
  void (*term_cls)(h5jet_section_class* cls);

  /* Offers a free range, to each class in the listed order. Return true to take it; narrow it to take a part.
   * `reserved_for` is null unless the range is the answer to `reserve`. Default: take it. */
  bool (*add)(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request* reserved_for);

  /* Releases the state of a section that `add` or `deserialize` accepted. */
  void (*free)(const h5jet_section_class* cls, h5jet_section* section);

  /* Asked after a section has changed or was read from a ledger. If false, its range is offered anew. Default: true. */
  bool (*valid)(const h5jet_section_class* cls, const h5jet_section* section);

  /* The state as serial_size bytes, and back. Bytes from a file can be anything; if deserialize is null or
   * returns false, the range is offered anew. */
  void (*serialize)(const h5jet_section_class* cls, const h5jet_section* section, uint8_t* bytes);
  bool (*deserialize)(const h5jet_section_class* cls, h5jet_section* section, const uint8_t* bytes);

  /* Asked of both sections that touch, whatever their classes. Default: H5JET_MERGE_ABSORB. */
  h5jet_merge_answer (*can_merge)(const h5jet_section_class* cls, const h5jet_section* section,
                                  const h5jet_section* neighbour);

  /* Updates the state of `section`, which now covers `absorbed` too. `absorbed` is freed next. */
  void (*merge)(const h5jet_section_class* cls, h5jet_section* section, const h5jet_section* absorbed);

  /* Whether the file may give up a section at its end: at close, or before it grows. Default: true. */
  bool (*can_shrink)(const h5jet_section_class* cls, const h5jet_section* section, bool closing);

  /* Lowers the section's size to what the file keeps of it. Default: to 0. */
  void (*shrink)(const h5jet_section_class* cls, h5jet_section* section);

  /* Return more than 0 to have the request served from this class's sections. If none fits, the manager sets that
   * many bytes aside and passes them to `add`. Default: 0, and the smallest section of any class serves. */
  uint64_t (*reserve)(const h5jet_section_class* cls, const h5jet_request* request);

  /* Serves a request from a section that has room, or refuses. `offset` starts as the lowest place that fits, and may
   * be moved. The larger remainder keeps the state, and the other is offered anew. Default: serve. */
  bool (*split)(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request* request, uint64_t* offset);

  /* Describes the state in at most `capacity` bytes, the terminating zero included. */
  void (*debug)(const h5jet_section_class* cls, const h5jet_section* section, char* text, size_t capacity);
};

/* What a library of one class exports. The table must stay valid for the life of the process. */
__attribute__((visibility("default"))) const h5jet_section_class* h5jet_get_section_class(void);

#ifdef __cplusplus
}
#endif

#endif /* H5JET_SECTION_CLASS_H_ */
