/* A section class that saves large holes for large allocations, until a hole has gone unused for ten updates.
 *
 *   cc -shared -fPIC -I PREFIX/include large_holes.c -o large_holes.so
 *
 * Put the library beside plugins.cfg, and there set
 *
 *   section_classes = large_holes.so small punched plain
 */
#include <h5jet/section_class.h>
#include <stdio.h>

enum { LARGE_HOLE = 1 << 20, LARGE_REQUEST = 1 << 18, PATIENCE = 10 };

/* A section's state is its age: how many ledgers it has been in. */

static bool valid(const h5jet_section_class* cls, const h5jet_section* section) {
  (void)cls;
  return section->size >= LARGE_HOLE;
}

static bool add(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request* reserved_for) {
  (void)reserved_for;
  return valid(cls, section);
}

static void serialize(const h5jet_section_class* cls, const h5jet_section* section, uint8_t* bytes) {
  (void)cls;
  bytes[0] = section->state < PATIENCE ? section->state + 1 : PATIENCE;
}

static bool deserialize(const h5jet_section_class* cls, h5jet_section* section, const uint8_t* bytes) {
  (void)cls;
  section->state = bytes[0];
  return section->state <= PATIENCE;
}

/* A hole that has just grown is as young as its youngest part. */
static void merge(const h5jet_section_class* cls, h5jet_section* section, const h5jet_section* absorbed) {
  (void)cls;
  if (absorbed->type != section->type) {
    section->state = 0;
  } else if (absorbed->state < section->state) {
    section->state = absorbed->state;
  }
}

static bool split(const h5jet_section_class* cls, h5jet_section* section, const h5jet_request* request,
                  uint64_t* offset) {
  (void)cls, (void)offset;
  return request->size >= LARGE_REQUEST || section->state >= PATIENCE;
}

static void debug(const h5jet_section_class* cls, const h5jet_section* section, char* text, size_t capacity) {
  (void)cls;
  snprintf(text, capacity, "age %u", (unsigned)section->state);
}

const h5jet_section_class* h5jet_get_section_class(void) {
  static const h5jet_section_class table = {
      .version = H5JET_SECTION_CLASS_VERSION,
      .type = H5JET_FIRST_OUTSIDE_TYPE,
      .name = "large_holes",
      .serial_size = 1,
      .flags = H5JET_CLASS_PUNCH,
      .add = add,
      .valid = valid,
      .serialize = serialize,
      .deserialize = deserialize,
      .merge = merge,
      .split = split,
      .debug = debug,
  };
  return &table;
}
