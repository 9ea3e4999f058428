#include "tools/survey.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "cache/buffer.h"
#include "codec/registry.h"
#include "connector/describe/dataset.h"
#include "connector/describe/filter_probe.h"
#include "connector/describe/type.h"
#include "connector/describe/virtual_dataset.h"
#include "tools/format.h"
#include "tools/progress.h"
#include "tools/source_file.h"

namespace h5jet::tools {
namespace {

std::string type_text(const Library& h5, hid_t type) {
  const std::string bits = std::to_string(8 * h5.H5Tget_size(type));
  const int kind = h5.H5Tget_class(type);
  if (kind == H5T_INTEGER) return (h5.H5Tget_sign(type) == H5T_SGN_NONE ? "uint" : "int") + bits;
  if (kind == H5T_FLOAT) return "float" + bits;
  constexpr std::array kNames{"",         "",          "time", "string", "bitfield", "opaque",
                              "compound", "reference", "enum", "vlen",   "array",    "complex"};
  return kind >= 0 && kind < std::ssize(kNames) ? kNames[kind] : "unknown";
}

std::string filter_name(unsigned id, std::string_view stored_name) {
#define H5JET_NAME(known, name) \
  if (id == (known)) return #name;
  H5JET_FILTERS(H5JET_NAME)
#undef H5JET_NAME
  stored_name = stored_name.substr(0, stored_name.find(';'));
  return stored_name.empty() ? "filter " + std::to_string(id) : std::string(stored_name);
}

std::vector<Filter> filters_of(const Library& h5, hid_t dcpl) {
  std::vector<Filter> filters;
  for (int i = 0; i < h5.H5Pget_nfilters(dcpl); ++i) {
    std::vector<unsigned> values(256);
    std::array<char, 64> name{};
    std::size_t count = values.size();
    const auto id = static_cast<unsigned>(
        h5.H5Pget_filter2(dcpl, i, nullptr, &count, values.data(), name.size() - 1, name.data(), nullptr));
    values.resize(std::min(count, values.size()));
    filters.push_back({.id = id, .name = filter_name(id, name.data()), .parameters = values});
  }
  return filters;
}

// These repeat the connector's checks for a read or write whose memory type is the dataset's type.

std::optional<Reason> judge_filtered(const Library& h5, describe::FilterProbe& probe,
                                     const describe::Dataset& description, std::size_t budget, Survey& dataset) {
  const codec::Pipeline pipeline(description.filters, description.chunk_bytes());
  dataset.has_decoder = pipeline.can_decode();
  dataset.refuses_writes = host::decide_capabilities(h5, h5.version).writes
                               ? describe::refuse_writes(description, pipeline)
                               : Reason::untested_hdf5;

  const describe::Support support = probe.support(pipeline);
  if (support == describe::Support::kForeign) return Reason::filter;
  if (support == describe::Support::kNone && !dataset.has_decoder) return Reason::filter_missing;
  if (support == describe::Support::kDecode && !dataset.refuses_writes) dataset.refuses_writes = Reason::filter_missing;
  if (dataset.vlen_kind && !dataset.has_decoder) return Reason::filter;
  if (cache::BufferPool::footprint(description.chunk_bytes()) > budget) return Reason::budget;
  return std::nullopt;
}

std::variant<describe::Dataset, Reason> describe_storage(const Library& h5, hid_t id, hid_t dcpl, hid_t space,
                                                         hid_t type, const Survey& dataset) {
  constexpr std::size_t kReferenceSize = 16;  // into the heap, with the usual size of addresses
  const std::size_t size = dataset.fixed_size ? dataset.element_size : kReferenceSize;
  if (!dataset.chunk.empty())
    return describe::describe_dataset(h5, dcpl, space, dataset.fixed_size ? type : H5I_INVALID_HID, size);
  return describe::describe_contiguous(
      h5, dcpl, space, size, {.offset = h5.H5Dget_offset(id), .size = dataset.stored_bytes, .file_end = HADDR_MAX});
}

std::optional<Reason> judge(const Library& h5, describe::FilterProbe& probe, hid_t id, hid_t dcpl, hid_t space,
                            hid_t type, std::size_t budget, Survey& dataset) {
  const std::optional<Reason> layout = describe::refuse_layout(h5, dcpl);
  if (layout) dataset.kind = layout == Reason::virtual_dataset ? Survey::Kind::kVirtual : Survey::Kind::kUnfiltered;
  dataset.refuses_writes = layout;
  if (layout == Reason::virtual_dataset) return layout;  // unless its mappings and sources turn out to be served
  if (!dataset.fixed_size && !dataset.vlen_kind) return Reason::variable_length;
  const auto described = describe_storage(h5, id, dcpl, space, type, dataset);
  if (const Reason* refusal = std::get_if<Reason>(&described)) return *refusal;
  if (dataset.vlen_kind && std::cmp_less(h5.H5Sget_select_npoints(space), describe::kFewestVlenValues))
    return Reason::few_values;
  if (dataset.fixed_size && !describe::plan_conversion(h5, type, type)) return Reason::conversion;
  if (layout) return std::nullopt;
  const std::optional<Reason> refusal =
      judge_filtered(h5, probe, std::get<describe::Dataset>(described), budget, dataset);
  if (dataset.vlen_kind) dataset.refuses_writes = Reason::variable_length;
  return refusal;
}

std::optional<describe::VlenKind> plain_vlen_kind(const Library& h5, hid_t type) {
  const std::optional<describe::VlenKind> kind = describe::vlen_kind(h5, type);
  return kind && describe::is_fixed_size(h5, host::Id(h5, h5.H5Tget_super(type)).get()) ? kind : std::nullopt;
}

// Leaves out the sources of a virtual dataset.
Survey survey_opened(const Library& h5, describe::FilterProbe& probe, const host::Id& dataset, const std::string& path,
                     std::size_t budget) {
  const std::string failure = "cannot describe the dataset";
  const host::Id list = h5.own(h5.H5Dget_create_plist(dataset.get()), failure);
  const host::Id space = h5.own(h5.H5Dget_space(dataset.get()), failure);
  const host::Id type = h5.own(h5.H5Dget_type(dataset.get()), failure);

  Survey result{.path = path,
                .type = type_text(h5, type.get()),
                .shape = Shape(H5S_MAX_RANK),
                .chunk = Shape(H5S_MAX_RANK),
                .filters = filters_of(h5, list.get()),
                .element_size = h5.H5Tget_size(type.get()),
                .stored_bytes = h5.H5Dget_storage_size(dataset.get()),
                .fixed_size = describe::is_fixed_size(h5, type.get()),
                .vlen_kind = plain_vlen_kind(h5, type.get())};
  result.shape.resize(std::max(h5.H5Sget_simple_extent_dims(space.get(), result.shape.data(), nullptr), 0));
  result.chunk.resize(std::max(h5.H5Pget_chunk(list.get(), H5S_MAX_RANK, result.chunk.data()), 0));
  result.refuses_reads = judge(h5, probe, dataset.get(), list.get(), space.get(), type.get(), budget, result);
  for (const Filter& filter : result.filters) {
    if (h5.H5Zfilter_avail(static_cast<H5Z_filter_t>(filter.id)) <= 0) result.missing_filters.push_back(filter);
  }
  if (result.refuses_reads) result.refuses_writes = result.refuses_reads;
  return result;
}

// Empty if the source is missing, which is no error to HDF5.
std::optional<Survey> survey_source(const Library& h5, describe::FilterProbe& probe, const std::string& virtual_file,
                                    const describe::SourceName& name, std::size_t budget) {
  const fs::path path = name.is_in_same_file() ? fs::path(virtual_file) : find_source_file(virtual_file, name.file);
  if (path.empty()) return std::nullopt;
  const host::Id file = h5.open(path);
  const host::Id source(h5, h5.H5Dopen2(file.get(), name.dataset.c_str(), H5P_DEFAULT));
  if (!source) return std::nullopt;
  return survey_opened(h5, probe, source, name.dataset, budget);
}

// The first source that HDF5 cannot read decides, or else the first that h5jet does not serve.
void judge_virtual(const Library& h5, describe::FilterProbe& probe, hid_t id, std::size_t budget, Survey& dataset) {
  const host::Id dcpl(h5, h5.H5Dget_create_plist(id));
  const host::Id type(h5, h5.H5Dget_type(id));
  const auto described =
      describe::describe_virtual_dataset(h5, dcpl.get(), type.get(), [&] { return h5.H5Dget_space(id); });
  if (const Reason* refusal = std::get_if<Reason>(&described)) {
    dataset.refuses_reads = dataset.refuses_writes = *refusal;
    return;
  }
  dataset.refuses_reads.reset();
  const std::string file = h5.file_name(id);
  for (const describe::SourceName& name : std::get<describe::VirtualDataset>(described).sources) {
    const std::optional<Survey> source = survey_source(h5, probe, file, name, budget);
    if (!source) {
      ++dataset.missing_sources;
      continue;
    }
    if (dataset.missing_filters.empty()) dataset.missing_filters = source->missing_filters;
    const bool is_worse =
        source->refuses_reads == Reason::filter_missing && dataset.refuses_reads != source->refuses_reads;
    if (source->refuses_reads && (!dataset.refuses_reads || is_worse)) {
      dataset.refuses_reads = source->refuses_reads;
      dataset.deciding_source = name.is_in_same_file() ? name.dataset : name.file + ':' + name.dataset;
    }
  }
}

Survey survey_with(const Library& h5, describe::FilterProbe& probe, hid_t file, const std::string& path,
                   std::size_t budget) {
  Survey result{.path = path};
  try {
    const host::Id dataset = h5.own(h5.H5Dopen2(file, path.c_str(), H5P_DEFAULT), "cannot open the dataset");
    result = survey_opened(h5, probe, dataset, path, budget);
    if (result.kind == Survey::Kind::kVirtual) judge_virtual(h5, probe, dataset.get(), budget, result);
  } catch (const std::runtime_error& error) {
    result.open_error = error.what();
  }
  return result;
}

std::string verdict_if_served(const Survey& dataset) {
  if (dataset.kind == Survey::Kind::kVirtual) {
    if (dataset.missing_sources == 0) return "reads";
    return "reads, with fill values for missing sources: " + std::to_string(dataset.missing_sources);
  }
  if (dataset.vlen_kind) return "reads of many values, while the file is read-only";
  if (dataset.kind == Survey::Kind::kUnfiltered) return "reads that gain from it, such as strides and conversions";
  if (!dataset.has_decoder) return "reads are cached, but HDF5's filter decodes them";
  if (dataset.refuses_writes) return "reads only: " + std::string(explain(*dataset.refuses_writes));
  return "yes";
}

}  // namespace

Survey survey(const Library& h5, hid_t file, const std::string& path, std::size_t budget) {
  describe::FilterProbe probe(h5);
  return survey_with(h5, probe, file, path, budget);
}

std::vector<Survey> survey_all(const Library& h5, hid_t file, const std::vector<std::string>& paths,
                               std::size_t budget) {
  std::vector<Survey> datasets;
  describe::FilterProbe probe(h5);
  Progress progress;
  for (const std::string& path : paths) {
    progress.show("examining datasets", datasets.size(), paths.size());
    datasets.push_back(survey_with(h5, probe, file, path, budget));
  }
  return datasets;
}

std::string why_unreadable(const Survey& dataset) {
  if (!dataset.open_error.empty() || dataset.missing_filters.empty()) return dataset.open_error;
  return "this HDF5 lacks one of its filters (" + filters_text(dataset.missing_filters) + ')';
}

bool is_served(const Survey& dataset) { return dataset.open_error.empty() && !dataset.refuses_reads; }

std::string verdict(const Survey& dataset) {
  const std::string fault = why_unreadable(dataset);
  if (is_served(dataset)) {
    if (fault.empty()) return verdict_if_served(dataset);
    return verdict_if_served(dataset) + ", in programs that have the filter; unreadable here: " + fault;
  }
  const std::string source =
      dataset.deciding_source.empty() ? "" : ", in the source " + printable(dataset.deciding_source);
  if (!fault.empty() || !dataset.refuses_reads) return "no, unreadable: " + fault + source;
  if (dataset.refuses_reads != Reason::virtual_dataset)
    return "no: " + std::string(explain(*dataset.refuses_reads)) + source;
  return source.empty() ? "no: its mappings are of a kind that is not served, such as unlimited or irregular ones"
                        : "no: one virtual dataset is inside another" + source;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const hsize_t length : shape) text.append(text.empty() ? "" : "x").append(std::to_string(length));
  return text.empty() ? "-" : text;
}

std::string filters_text(const std::vector<Filter>& filters) {
  std::string text;
  for (const Filter& filter : filters) text.append(text.empty() ? "" : ",").append(printable(filter.name));
  return text.empty() ? "-" : text;
}

}  // namespace h5jet::tools
