// The format (huggingface/safetensors): the header's length in eight bytes, the header as a JSON object, and
// the tensors' elements, which must fill the rest of the file without gaps or overlaps.

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <orrery/core/io/safetensors.hpp>

#include "io/read_file.hpp"
#include "io/stored_array.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::size_t max_header_bytes = 16 * mebibyte;
constexpr std::string_view metadata_key = "__metadata__";
constexpr const char* format_key = "orrery.format";
constexpr const char* checksum_key = "orrery.checksum";

// A sum, so that it survives a program that only reorders the tensors.
class Checksum {
 public:
  void add(std::string_view name, std::string_view bytes) {
    sum_ += XXH64(bytes.data(), bytes.size(), XXH64(name.data(), name.size(), 0));
  }
  std::string text() const { return fmt::format("{:016x}", sum_); }

 private:
  std::uint64_t sum_ = 0;
};

struct Entry {
  std::string name;
  const StoredType* type;
  Shape shape;
  std::uint64_t begin;
  std::uint64_t end;
};

std::vector<std::uint64_t> whole_numbers(const Json& description, const char* key) {
  const auto list = description.find(key);
  if (list == description.end() || !list->is_array() ||
      !std::ranges::all_of(*list, [](const Json& item) { return item.is_number_unsigned(); })) {
    throw InputError(fmt::format("{} is not a list of whole numbers", key));
  }
  return list->get<std::vector<std::uint64_t>>();
}

Entry read_entry(const std::string& name, const Json& description, std::string_view data) {
  try {
    const auto code = description.find("dtype");
    if (code == description.end() || !code->is_string()) throw InputError("it has no dtype");
    const StoredType* type = find_stored_type(&StoredType::safetensors_code, code->get<std::string>());
    if (type == nullptr) {
      throw InputError(fmt::format("the dtype {} is not supported", excerpt(code->get<std::string>())));
    }
    const Shape shape = checked_shape(whole_numbers(description, "shape"));
    const std::vector<std::uint64_t> offsets = whole_numbers(description, "data_offsets");
    if (offsets.size() != 2 || offsets[0] > offsets[1])
      throw InputError("data_offsets is not a start and an end");
    if (offsets[1] > data.size()) {
      throw InputError(fmt::format("it ends at byte {} of {} bytes of data; the file is cut short or damaged",
                                   offsets[1], data.size()));
    }
    require_length(data.substr(offsets[0], offsets[1] - offsets[0]), shape, *type);
    return {name, type, shape, offsets[0], offsets[1]};
  } catch (const InputError& error) {
    throw InputError(fmt::format("tensor {}: {}", excerpt(name), error.what()));
  }
}

std::map<std::string, std::string> read_metadata(const Json& metadata) {
  if (metadata.is_null()) return {};
  if (!metadata.is_object() ||
      !std::ranges::all_of(metadata, [](const Json& item) { return item.is_string(); })) {
    throw InputError("the header is damaged: its metadata is not all text");
  }
  return metadata.get<std::map<std::string, std::string>>();
}

// Besides finding damage, this keeps a small file from claiming the same bytes a million times.
void require_no_gaps(std::vector<Entry>& entries, std::string_view data) {
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  std::uint64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered) {
      throw InputError(fmt::format("tensor {} starts at byte {} of the data, not {}; the file is damaged",
                                   excerpt(entry.name), entry.begin, covered));
    }
    covered = entry.end;
  }
  if (covered != data.size()) {
    throw InputError(
        fmt::format("{} bytes follow the last tensor; the file is damaged", data.size() - covered));
  }
}

Archive parse(std::string_view bytes) {
  if (bytes.size() <= length_bytes || bytes[length_bytes] != '{')
    throw InputError("this is not a safetensors file");
  const std::uint64_t length = load_length(bytes.substr(0, length_bytes));
  bytes.remove_prefix(length_bytes);
  if (length > max_header_bytes) {
    throw InputError(fmt::format("the header claims {} bytes; the limit is {}", length, max_header_bytes));
  }
  if (length > bytes.size()) throw InputError("the file is cut short in its header");
  const Json header = Json::parse(bytes.substr(0, length), nullptr, /*allow_exceptions=*/false);
  if (!header.is_object()) throw InputError("the header is damaged: it is not valid JSON");
  const std::string_view data = bytes.substr(length);

  Archive archive;
  std::vector<Entry> entries;
  for (const auto& [name, description] : header.get_ref<const Json::object_t&>()) {
    if (name == metadata_key) {
      archive.metadata = read_metadata(description);
    } else {
      entries.push_back(read_entry(name, description, data));
    }
  }
  require_no_gaps(entries, data);
  const auto stated = archive.metadata.extract(checksum_key);
  Checksum checksum;
  for (const Entry& entry : entries) {
    const std::string_view elements = data.substr(entry.begin, entry.end - entry.begin);
    if (stated) checksum.add(entry.name, elements);
    archive.tensors[entry.name] = load_elements(elements, entry.shape, *entry.type);
  }
  if (stated && stated.mapped() != checksum.text()) {
    throw InputError(
        fmt::format("the file is damaged: its tensors do not match its checksum. If you changed them on "
                    "purpose, leave {} "
                    "out of the metadata",
                    checksum_key));
  }
  return archive;
}

using NamedTensor = std::pair<std::string, Tensor>;

// Wider elements come first, which aligns every tensor. Ties fall as in the reference implementation.
std::vector<NamedTensor> in_file_order(const Archive& archive) {
  std::vector<NamedTensor> ordered;
  for (const Dtype dtype : {int64, float64, float32, int32, boolean}) {
    for (const auto& [name, array] : archive.tensors) {
      if (!array.defined())
        throw Error(fmt::format("save_safetensors: tensor {} has no value", excerpt(name)));
      if (array.dtype() == dtype) ordered.emplace_back(name, array);
    }
  }
  return ordered;
}

// Throws if the text is not UTF-8, which JSON cannot hold.
std::string json_string(const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    throw InputError(fmt::format("save_safetensors: {} is not UTF-8", excerpt(text)));
  }
}

std::string header_of(const std::vector<NamedTensor>& tensors,
                      const std::map<std::string, std::string>& metadata) {
  std::vector<std::string> notes;
  notes.reserve(metadata.size());
  for (const auto& [key, value] : metadata) notes.push_back(json_string(key) + ':' + json_string(value));
  std::vector<std::string> members;
  if (!notes.empty()) members.push_back(fmt::format(R"("{}":{{{}}})", metadata_key, fmt::join(notes, ",")));

  Index begin = 0;
  for (const auto& [name, array] : tensors) {
    if (name == metadata_key) throw Error(fmt::format("save_safetensors: the name {} is reserved", name));
    const Index end = begin + array.size() * size_of(array.dtype());
    members.push_back(fmt::format(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                  json_string(name), stored_type(array.dtype()).safetensors_code,
                                  fmt::join(array.shape(), ","), begin, end));
    begin = end;
  }
  std::string header = fmt::format("{{{}}}", fmt::join(members, ","));
  while (header.size() % sizeof(double) != 0) header += ' ';
  if (header.size() > max_header_bytes) {
    throw Error(fmt::format("save_safetensors: the names and metadata take {} bytes; the limit is {}",
                            header.size(), max_header_bytes));
  }
  return header;
}

}  // namespace

void save_safetensors(const std::filesystem::path& path, const Archive& archive) {
  const std::vector<NamedTensor> tensors = in_file_order(archive);
  std::map<std::string, std::string> metadata = archive.metadata;
  if (metadata.contains(format_key)) {
    Checksum checksum;
    for (const auto& [name, array] : tensors) checksum.add(name, StoredElements(array).bytes());
    metadata[checksum_key] = checksum.text();
  }
  const std::string header = header_of(tensors, metadata);
  OutputFile file(path);
  write_length(file, header.size(), length_bytes);
  file.write(header);
  for (const auto& [name, array] : tensors) file.write(StoredElements(array).bytes());
  file.commit();
}

Archive load_safetensors(const std::filesystem::path& path) {
  return parse_safetensors(MappedFile(path, max_array_file_bytes).bytes(), path.string());
}

Archive parse_safetensors(std::string_view bytes, std::string_view name) {
  try {
    return parse(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace orrery::io
