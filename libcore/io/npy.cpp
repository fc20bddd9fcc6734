// The format is that of numpy.lib.format: a magic string, a version, the header's length, the header as a
// Python dictionary, and the elements.

#include <charconv>
#include <cstring>
#include <optional>

#include <fmt/format.h>

#include <orrery/core/io/npy.hpp>

#include "io/read_file.hpp"
#include "io/stored_array.hpp"
#include "io/text.hpp"

namespace orrery::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t version_bytes = 2;
constexpr std::size_t max_header_bytes = 65535;

struct ArrayHeader {
  std::string_view descriptor;
  bool fortran_order;
  std::vector<std::uint64_t> sizes;
};

// Reads {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), } with its keys in any order.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  ArrayHeader parse() {
    std::optional<std::string_view> descriptor;
    std::optional<bool> fortran_order;
    std::optional<std::vector<std::uint64_t>> sizes;
    items("{", "}", [&] {
      const std::string_view key = string();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw InputError("the array has named fields; save each field as a plain array");
        descriptor = string();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        sizes = tuple();
      } else {
        throw InputError(fmt::format("the header is damaged: it has the key {}", excerpt(key)));
      }
    });
    if (!descriptor || !fortran_order || !sizes) {
      throw InputError("the header is damaged: it lacks descr, fortran_order or shape");
    }
    if (!trimmed(rest_).empty()) fail("its end");
    return {*descriptor, *fortran_order, *sizes};
  }

 private:
  // Items separated by commas, with one more comma allowed at the end.
  template <class ReadItem>
  void items(std::string_view open, std::string_view close, ReadItem read_item) {
    expect(open);
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::vector<std::uint64_t> tuple() {
    std::vector<std::uint64_t> sizes;
    items("(", ")", [&] {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), sizes.emplace_back());
      if (error != std::errc{}) fail("a size");
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2 wrote this after a long integer.
    });
    return sizes;
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : '"';
    if (quote == '"') expect("\"");
    const std::size_t end = rest_.find(quote);
    if (end == std::string_view::npos) fail("a closing quote");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool accept(std::string_view token) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(token);
  }

  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(fmt::format("the header is damaged: expected {} at {}", expected, excerpt(rest_)));
  }

  std::string_view rest_;
};

// Removes everything before the elements from `bytes`.
ArrayHeader take_header(std::string_view& bytes) {
  if (bytes.starts_with("PK")) throw InputError("this is an .npz archive; unzip it to get its .npy files");
  if (!bytes.starts_with(magic)) throw InputError("this is not a NumPy .npy file");
  const auto take = [&](std::size_t count) {
    if (count > bytes.size()) throw InputError("the file is cut short in its header");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  take(magic.size());
  const std::uint64_t major = load_length(take(1));
  const std::uint64_t minor = load_length(take(1));
  if (major < 1 || major > 3 || minor != 0) {
    throw InputError(
        fmt::format("version {}.{} of the .npy format is unknown; 1.0 to 3.0 are read", major, minor));
  }
  const std::uint64_t length = load_length(take(major == 1 ? 2 : 4));
  if (length > max_header_bytes) {
    throw InputError(fmt::format("the header claims {} bytes; the limit is {}", length, max_header_bytes));
  }
  return HeaderParser(take(length)).parse();
}

// Reorders items of `item_bytes` so that the last axis varies fastest instead of the first.
std::string to_row_major(std::string_view bytes, const Shape& shape, Index item_bytes) {
  std::string reordered(bytes.size(), '\0');
  Shape strides = shape;
  Shape position = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    strides[axis] = shape.elements(0, axis) * item_bytes;
    position[axis] = 0;
  }
  Index source = 0;
  for (Index target = 0; target < std::ssize(bytes); target += item_bytes) {
    std::memcpy(&reordered[target], &bytes[source], item_bytes);
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      source += strides[axis];
      if (++position[axis] < shape[axis]) break;
      source -= shape[axis] * strides[axis];
      position[axis] = 0;
    }
  }
  return reordered;
}

Tensor parse(std::string_view bytes) {
  ArrayHeader header = take_header(bytes);
  std::string_view code = header.descriptor;
  const bool is_big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const bool is_complex = code == "c8" || code == "c16";
  if (is_complex) code = code == "c8" ? "f4" : "f8";
  const StoredType* type = find_stored_type(&StoredType::numpy_code, code);
  if (type == nullptr) {
    throw InputError(fmt::format("the dtype {} is not supported; convert the array to float64 or int64",
                                 excerpt(header.descriptor)));
  }

  const Shape items = checked_shape(header.sizes);
  if (is_complex) header.sizes.push_back(2);
  const Shape shape = checked_shape(header.sizes);
  require_length(bytes, shape, *type);
  if (!header.fortran_order && !is_big_endian) return load_elements(bytes, shape, *type);

  std::string rearranged = header.fortran_order
                               ? to_row_major(bytes, items, type->bytes * (is_complex ? 2 : 1))
                               : std::string(bytes);
  for (auto element = rearranged.begin(); is_big_endian && element != rearranged.end();
       element += type->bytes) {
    std::reverse(element, element + type->bytes);
  }
  return load_elements(rearranged, shape, *type);
}

}  // namespace

void write_npy_header(OutputFile& file, const Shape& shape, Dtype dtype) {
  constexpr std::size_t length_bytes = 2;
  constexpr std::size_t alignment = 64;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   dtype == boolean ? '|' : '<', stored_type(dtype).numpy_code,
                                   fmt::join(shape, ", "), shape.rank() == 1 ? "," : "");
  while ((magic.size() + version_bytes + length_bytes + header.size() + 1) % alignment != 0) header += ' ';
  header += '\n';

  file.write(magic);
  file.write({"\1\0", version_bytes});
  write_length(file, header.size(), length_bytes);
  file.write(header);
}

void save_npy(const std::filesystem::path& path, const Tensor& array) {
  OutputFile file(path);
  write_npy_header(file, array.shape(), array.dtype());
  file.write(StoredElements(array).bytes());
  file.commit();
}

Tensor load_npy(const std::filesystem::path& path) {
  return parse_npy(MappedFile(path, max_array_file_bytes).bytes(), path.string());
}

Tensor parse_npy(std::string_view bytes, std::string_view name) {
  try {
    return parse(bytes);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace orrery::io
