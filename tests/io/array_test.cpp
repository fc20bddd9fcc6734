#include <limits>
#include <numeric>

#include <orrery/core/io/npy.hpp>
#include <orrery/core/io/safetensors.hpp>

#include "io/support.hpp"

using namespace orrery;
using namespace orrery::io;
using namespace orrery::io::testing;

namespace {

std::filesystem::path npy_fixture(const std::string& name) { return fixtures / "npy" / (name + ".npy"); }

std::string npy_with(const std::string& header, const std::string& data = "") {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string doubles_shaped(const std::string& shape) {
  return npy_with("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}");
}

std::string safetensors_with(const std::string& header, std::size_t data_bytes) {
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + std::string(data_bytes, '\0');
}

Archive canonical_archive() {
  return {.tensors = {{"weight", tensor({{1.5F, -2.0F}, {3.0F, 4.0F}})},
                      {"bias", tensor({0.25F})},
                      {"rate", scalar(0.1)},
                      {"step", tensor({(std::int64_t{1} << 53) + 1})},
                      {"labels", tensor({-1, 0, 7})},
                      {"mask µ", tensor({true, false, true})},
                      {"none", tensor(std::vector<float>{}, {0, 2})}},
          .metadata = {{"note", "a \"b\"\nµ"}}};
}

void check_same(const Archive& actual, const Archive& expected) {
  BOOST_TEST((actual.metadata == expected.metadata));
  BOOST_TEST(actual.tensors.size() == expected.tensors.size());
  for (const auto& [name, array] : expected.tensors)
    BOOST_TEST(identical(actual.tensors.at(name), array), name);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(npy, Scratch)

BOOST_AUTO_TEST_CASE(reads_every_layout_that_numpy_writes) {
  const std::map<std::string, Dtype> files{{"i1", int32},
                                           {"i2", int32},
                                           {"i4", int32},
                                           {"i8", int64},
                                           {"u1", int32},
                                           {"u2", int32},
                                           {"u4", int64},
                                           {"u8", int64},
                                           {"f2", float32},
                                           {"f4", float32},
                                           {"f8", float64},
                                           {"i2_big_fortran", int32},
                                           {"u4_big_fortran", int64},
                                           {"f8_big_fortran", float64},
                                           {"version_2", float64},
                                           {"version_3", float64}};
  for (const auto& [name, dtype] : files) {
    std::vector<double> expected(24);
    std::iota(expected.begin(), expected.end(), name.starts_with('u') ? 0 : -5);
    const Tensor array = load_npy(npy_fixture(name));
    BOOST_TEST((array.dtype() == dtype && array.shape() == Shape{2, 3, 4} && array.to_vector() == expected),
               name);
  }
}

BOOST_AUTO_TEST_CASE(widens_half_precision_exactly) {
  using Limits = std::numeric_limits<float>;
  BOOST_TEST(
      identical(load_npy(npy_fixture("half_edges")),
                tensor({0x1p-24F, 0x1p-14F, 65504.0F, -0.0F, -Limits::infinity(), Limits::quiet_NaN()})));
}

BOOST_AUTO_TEST_CASE(gives_complex_numbers_a_last_axis) {
  BOOST_TEST(identical(load_npy(npy_fixture("complex")),
                       tensor(std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2})));
}

BOOST_AUTO_TEST_CASE(reads_headers_from_other_writers) {
  const std::string file = npy_with(R"({"shape":(2L,),"fortran_order":True,"descr":"b1"})", {'\0', '\7'});
  BOOST_TEST(identical(parse_npy(file, "x.npy"), tensor({false, true})));
}

BOOST_AUTO_TEST_CASE(writes_the_same_bytes_as_numpy) {
  for (const char* name : {"b1", "i4", "i8", "f4", "f8", "scalar", "vector", "empty"}) {
    save_npy(folder / "x.npy", load_npy(npy_fixture(name)));
    BOOST_TEST((read_file(folder / "x.npy") == read_file(npy_fixture(name))), name);
  }
}

BOOST_AUTO_TEST_CASE(random_arrays_read_back_bit_for_bit) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Tensor array = random_tensor(random);
    save_npy(folder / "x.npy", array);
    BOOST_TEST(identical(load_npy(folder / "x.npy"), array));
  }
}

BOOST_AUTO_TEST_CASE(names_what_is_wrong) {
  const std::string good = read_file(npy_fixture("f8"));
  const std::map<std::string, std::string> cases{
      {"e,mu,a\n", "x.npy: this is not a NumPy"},
      {"PK\3\4", ".npz"},
      {good.substr(0, 50), "cut short in its header"},
      {good.substr(0, good.size() - 1), "needs 192 bytes of data, but there are 191"},
      {good + "x", "there are 193"},
      {std::string("\x93NUMPY\4\0", 8), "version 4.0"},
      {std::string("\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12), "claims 4294967295 bytes"},
      {doubles_shaped("(1000000, 1000000)"), "needs 8000000000000 bytes"},
      {doubles_shaped("(4294967296, 4294967296, 0)"), "claims 1.84e+19 elements"},
      {doubles_shaped("(-1,)"), "expected a size"},
      {doubles_shaped("(1,1,1,1,1,1,1,1,1)"), "9 axes"},
      {npy_with("{'descr': '<f8'}"), "lacks"},
      {read_file(npy_fixture("too_large")), "does not fit in int64"},
      {read_file(npy_fixture("objects")), "the dtype \"|O\""},
      {read_file(npy_fixture("text")), "the dtype \"<U1\""},
      {read_file(npy_fixture("fields")), "named fields"}};
  for (const auto& [bytes, message] : cases) check_refused([&] { parse_npy(bytes, "x.npy"); }, message);
  check_refused([] { load_npy("/dev/null"); }, "/dev/null: this is not a NumPy");
}

BOOST_AUTO_TEST_CASE(survives_damage) {
  for (const char* name : {"i2_big_fortran", "complex", "empty"}) {
    check_survives_damage(read_file(npy_fixture(name)),
                          [](const auto& bytes) { parse_npy(bytes, "damaged"); });
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(safetensors, Scratch)

BOOST_AUTO_TEST_CASE(reads_what_the_reference_package_writes) {
  check_same(load_safetensors(fixtures / "canonical.safetensors"), canonical_archive());
  const Tensor floats = tensor({-1.5F, 0.0F, 3.0F});
  const Tensor integers = tensor({-1, 0, 3});
  check_same(load_safetensors(fixtures / "narrow.safetensors"),
             {{{"f16", floats}, {"bf16", floats}, {"i8", integers}, {"i16", integers}}});
}

BOOST_AUTO_TEST_CASE(writes_the_same_bytes_as_the_reference_package) {
  save_safetensors(folder / "model", canonical_archive());
  BOOST_TEST(read_file(folder / "model") == read_file(fixtures / "canonical.safetensors"));
}

BOOST_AUTO_TEST_CASE(reads_embedded_bytes_at_any_alignment) {
  const std::string shifted = "x" + read_file(fixtures / "canonical.safetensors");
  check_same(parse_safetensors(std::string_view(shifted).substr(1), "built-in"), canonical_archive());
}

BOOST_AUTO_TEST_CASE(random_archives_read_back_bit_for_bit) {
  std::mt19937_64 random(2);
  const auto ascii = [&] {
    return std::string{static_cast<char>(random() % 128), static_cast<char>(random() % 128)};
  };
  for (int trial = 0; trial < 40; ++trial) {
    Archive archive;
    for (int i = 0; i < trial % 7; ++i) archive.tensors[ascii()] = random_tensor(random);
    for (int i = 0; i < trial % 3; ++i) archive.metadata[ascii()] = ascii();
    save_safetensors(folder / "model", archive);
    check_same(load_safetensors(folder / "model"), archive);
  }
}

BOOST_AUTO_TEST_CASE(refuses_to_save_what_could_not_be_loaded) {
  const auto saving = [&](const Archive& archive) {
    return [=, this] { save_safetensors(folder / "model", archive); };
  };
  check_refused<Error>(saving({{{"__metadata__", scalar(1.0)}}}), "reserved");
  check_refused<Error>(saving({{{"w", Tensor()}}}), "\"w\" has no value");
  check_refused<Error>(saving({.metadata = {{"file", "caf\xE9"}}}), "not UTF-8");
  check_refused<Error>(saving({.metadata = {{"log", std::string(16 * mebibyte, 'x')}}}), "the limit is");
  BOOST_TEST(std::filesystem::is_empty(folder));
}

BOOST_AUTO_TEST_CASE(names_what_is_wrong) {
  const std::string good = read_file(fixtures / "canonical.safetensors");
  const auto entry = [](const std::string& name, const std::string& shape, const std::string& offsets) {
    return '"' + name + R"(":{"dtype":"F32","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}";
  };
  const auto file = [](const std::string& entries) { return safetensors_with("{" + entries + "}", 4); };
  const std::map<std::string, std::string> cases{
      {"", "model: this is not a safetensors file"},
      {"e,mu,a\n0.1,0.2,3\n", "not a safetensors file"},
      {good.substr(0, 50), "cut short in its header"},
      {good.substr(0, good.size() - 1), "cut short or damaged"},
      {good + "xy", "2 bytes follow"},
      {std::string("\0\0\0\0\0\1\0\0{}", 10), "claims 1099511627776 bytes"},
      {file("\"w\":"), "not valid JSON"},
      {file("\"w\":3"), "tensor \"w\": it has no dtype"},
      {file(R"("w":{"dtype":"F8_E4M3"})"), "\"F8_E4M3\" is not supported"},
      {file(R"("__metadata__":{"seed":0})"), "not all text"},
      {file(entry("w", "-1", "0,4")), "shape is not a list of whole numbers"},
      {file(entry("w", "1", "4,0")), "not a start and an end"},
      {file(entry("w", "1000000,1000000", "0,4")), "needs 4000000000000 bytes"},
      {file(entry("w", "1000000,1000000", "0,4000000000000")), "cut short or damaged"},
      {file(entry("v", "1", "0,4") + "," + entry("w", "1", "0,4")), "starts at byte 0 of the data, not 4"}};
  for (const auto& [bytes, message] : cases)
    check_refused([&] { parse_safetensors(bytes, "model"); }, message);
}

BOOST_AUTO_TEST_CASE(survives_damage) {
  check_survives_damage(read_file(fixtures / "canonical.safetensors"),
                        [](const auto& bytes) { parse_safetensors(bytes, "damaged"); });
}

BOOST_AUTO_TEST_SUITE_END()
