#include "tools/heap_usage.h"

#include "metadata/fields.h"
#include "tools/header_values.h"

namespace h5jet::tools {

StoredValues::Receiver HeapUsage::marker(const StoredType& type) {
  return {.element_size = type.size, .take = [this, &type](ConstBytes elements) { heap_.mark(type, elements); }};
}

bool HeapUsage::add_attributes(hid_t object) {
  std::vector<std::string> names;
  const H5A_operator2_t add_name = [](hid_t, const char* name, const H5A_info_t*, void* data) -> herr_t {
    static_cast<std::vector<std::string>*>(data)->emplace_back(name);
    return 0;
  };
  bool complete = h5_.H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, add_name, &names) >= 0;
  for (const std::string& name : names) complete = add_attribute(object, name.c_str()) && complete;
  return complete;
}

bool HeapUsage::add_attribute(hid_t object, const char* name) {
  const host::Id attribute(h5_, h5_.H5Aopen(object, name, H5P_DEFAULT));
  const host::Id type_id(h5_, h5_.H5Aget_type(attribute.get()));
  if (!type_id) return false;
  const StoredType type = stored_type(h5_, type_id.get(), file_.format().address_size);
  const bool complete = !type.uses_heap() || values_.read_attribute(attribute.get(), marker(type));
  heap_.follow_sequences();
  return complete;
}

bool HeapUsage::add_dataset(hid_t dataset, const H5O_token_t& token) {
  const host::Id type_id(h5_, h5_.H5Dget_type(dataset));
  if (!type_id) return false;
  const StoredType type = stored_type(h5_, type_id.get(), file_.format().address_size);
  // The native connector's token is the address of the object's header.
  const std::uint64_t address = metadata::Fields(std::as_bytes(std::span(&token, 1)), file_.format()).address();
  const HeaderValues header = read_header_values(file_, address);
  heap_.mark({.kind = StoredType::Kind::kRegionReference, .size = header.mappings.size()},
             header.mappings);  // a bare ID
  heap_.mark(type, header.fill_value);
  heap_.mark(type, header.old_fill_value);
  const bool complete = !type.uses_heap() || values_.read_dataset(dataset, marker(type));
  heap_.follow_sequences();
  return complete;
}

}  // namespace h5jet::tools
