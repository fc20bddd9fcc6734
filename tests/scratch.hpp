#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include <orrery/core/error.hpp>

// A fixture: a new folder for one test case.
struct Scratch {
  Scratch() {
    std::string name = std::filesystem::temp_directory_path() / "orrery-test-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) throw orrery::Error("cannot make " + name);
    folder = name;
  }
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  std::filesystem::path path(const std::string& name) const { return folder / name; }

  static std::string contents(const std::filesystem::path& file) {
    std::ifstream stream(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  std::filesystem::path folder;
};
