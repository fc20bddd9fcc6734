#include <array>
#include <cmath>
#include <cstdint>

#include <fmt/core.h>
#include <hdf5.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

#include "strain_files.hpp"

namespace orrery::physics::gw {
namespace {

// Owns an identifier of any kind.
class Handle {
 public:
  Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

// The library would print a stack of its own for every failure.
void silence_library() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

double read_attribute(hid_t dataset, const char* name, const std::string& source) {
  const Handle attribute = H5Aopen(dataset, name, H5P_DEFAULT);
  double value = 0;
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1 ||
      H5Aread(attribute, H5T_NATIVE_DOUBLE, &value) < 0)
    throw InputError(
        fmt::format("{}: strain/Strain lacks the number {}, which GWOSC's files have", source, name));
  return value;
}

// Empty if there is no such text.
std::string read_text(hid_t file, const char* name) {
  const Handle dataset = H5Dopen2(file, name, H5P_DEFAULT);
  const Handle type = H5Dget_type(dataset);
  if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))) != 1)
    return {};
  if (H5Tis_variable_str(type) > 0) {
    char* letters = nullptr;
    H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<void*>(&letters));
    const std::string text = letters != nullptr ? letters : "";
    H5free_memory(letters);
    return text;
  }
  std::array<char, 64> letters{};
  if (H5Tget_size(type) < letters.size())
    H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, letters.data());
  return letters.data();
}

// Builds a file in memory, so that it reaches the disk as every other file does: whole or not at all.
class Writer {
 public:
  Writer() : file_(create()) {
    check(H5Pset_create_intermediate_group(links_, 1));
    check(H5Tset_size(text_, H5T_VARIABLE));
  }

  void text(const char* name, const std::string& value) {
    const char* letters = value.c_str();
    write(name, text_, Handle(H5Screate(H5S_SCALAR)), static_cast<const void*>(&letters));
  }

  void integer(const char* name, std::int64_t value) {
    write(name, H5T_NATIVE_INT64, Handle(H5Screate(H5S_SCALAR)), &value);
  }

  void names(const char* name, const std::vector<const char*>& values) {
    const hsize_t count = values.size();
    write(name, text_, Handle(H5Screate_simple(1, &count, nullptr)), static_cast<const void*>(values.data()));
  }

  template <class T>
  void series(const char* name, hid_t type, const std::vector<T>& values, std::int64_t start,
              double spacing) {
    const hsize_t count = values.size();
    write(name, type, Handle(H5Screate_simple(1, &count, nullptr)), values.data());
    const auto attribute = [&](const char* label, hid_t kind, const void* value) {
      const Handle made = H5Acreate_by_name(file_, name, label, kind, Handle(H5Screate(H5S_SCALAR)),
                                            H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
      check(H5Awrite(made, kind, value));
    };
    attribute("Xstart", H5T_NATIVE_INT64, &start);
    attribute("Xspacing", H5T_NATIVE_DOUBLE, &spacing);
    attribute("Npoints", H5T_NATIVE_INT64, &count);
    for (auto [label, value] : {std::pair("Xlabel", "GPS time"), {"Xunits", "second"}, {"Yunits", ""}})
      attribute(label, text_, static_cast<const void*>(&value));
  }

  std::string bytes() const {
    check(H5Fflush(file_, H5F_SCOPE_GLOBAL));
    std::string image(check(H5Fget_file_image(file_, nullptr, 0)), '\0');
    check(H5Fget_file_image(file_, image.data(), image.size()));
    return image;
  }

 private:
  static hid_t create() {
    const Handle access = H5Pcreate(H5P_FILE_ACCESS);
    check(H5Pset_fapl_core(access, io::mebibyte, false));
    return check(H5Fcreate("strain in memory", H5F_ACC_TRUNC, H5P_DEFAULT, access));
  }

  static std::int64_t check(std::int64_t status) {
    if (status < 0) throw Error("the HDF5 library could not build a strain file");
    return status;
  }

  void write(const char* name, hid_t type, hid_t space, const void* values) {
    // Without time stamps, the same strain gives the same bytes.
    const Handle creation = H5Pcreate(H5P_DATASET_CREATE);
    check(H5Pset_obj_track_times(creation, false));
    const Handle dataset = H5Dcreate2(file_, name, type, space, links_, creation, H5P_DEFAULT);
    check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
  }

  Handle file_;
  Handle links_ = H5Pcreate(H5P_LINK_CREATE);
  Handle text_ = H5Tcopy(H5T_C_S1);
};

}  // namespace

bool is_hdf5(const std::filesystem::path& path) {
  silence_library();
  // Looking into a pipe would use it up.
  return std::filesystem::is_regular_file(path) && H5Fis_hdf5(path.c_str()) > 0;
}

Strain read_hdf5_strain(const std::filesystem::path& path, const StrainRequest& request) {
  Strain strain{.source = path.string()};
  const std::string damaged = strain.source + ": the HDF5 file is damaged or cut short";
  const Handle file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file < 0) throw InputError(damaged);
  const Handle dataset = H5Dopen2(file, "strain/Strain", H5P_DEFAULT);
  const Handle space = H5Dget_space(dataset);
  if (H5Sget_simple_extent_ndims(space) != 1)
    throw InputError(strain.source + ": there is no series strain/Strain, which GWOSC's files have");
  strain.start = read_attribute(dataset, "Xstart", strain.source);
  strain.rate = 1 / read_attribute(dataset, "Xspacing", strain.source);
  strain.detector = read_text(file, "meta/Detector");

  const SampleRange range = requested_samples(strain, H5Sget_simple_extent_npoints(space), request);
  const hsize_t first = range.first;
  const hsize_t count = range.count;
  strain.samples.resize(count);
  if (H5Sselect_hyperslab(space, H5S_SELECT_SET, &first, nullptr, &count, nullptr) < 0 ||
      H5Dread(dataset, H5T_NATIVE_DOUBLE, Handle(H5Screate_simple(1, &count, nullptr)), space, H5P_DEFAULT,
              strain.samples.data()) < 0)
    throw InputError(damaged);
  strain.start = strain.time(range.first);
  return strain;
}

void write_strain(const std::filesystem::path& path, const Strain& strain, const std::string& description) {
  const std::int64_t start = std::llround(strain.start);
  const std::int64_t seconds = std::llround(strain.end()) - start;
  if (strain.start != std::round(strain.start) || strain.end() != std::round(strain.end()))
    throw InputError(fmt::format("{}: GWOSC's format holds whole seconds, but the strain runs from {} to {}",
                                 path.string(), strain.start, strain.end()));
  silence_library();
  Writer file;
  file.series("strain/Strain", H5T_NATIVE_DOUBLE, strain.samples, start, 1 / strain.rate);
  file.text("meta/Description", description);
  file.text("meta/Detector", strain.detector);
  file.text("meta/Observatory", strain.detector.substr(0, 1));
  file.text("meta/Type", "StrainTimeSeries");
  file.integer("meta/GPSstart", start);
  file.integer("meta/Duration", seconds);
  // One flag a second: the data are present, and they do hold an injection.
  file.series("quality/simple/DQmask", H5T_NATIVE_UINT32, std::vector<std::uint32_t>(seconds, 1), start, 1);
  file.names("quality/simple/DQShortnames", {"DATA"});
  file.names("quality/simple/DQDescriptions", {"data present"});
  file.series("quality/injections/Injmask", H5T_NATIVE_UINT32, std::vector<std::uint32_t>(seconds, 0), start,
              1);
  file.names("quality/injections/InjShortnames", {"NO_CBC_HW_INJ"});
  file.names("quality/injections/InjDescriptions", {"no cbc injections"});
  io::write_file(path, file.bytes());
}

}  // namespace orrery::physics::gw
