#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace orrery::app {

// The options of one command. It keeps CLI11, which is slow to compile, in one source file.
//
// `names` is "--out" or "-m,--mu". Each option writes to a variable, whose present value is its default.
class Options {
 public:
  struct Range {
    double least, most;
  };

  // `command` is "circumbinary predict".
  Options(const std::string& command, const std::string& summary, const std::string& example);
  ~Options();

  // Later options appear under this heading in the help.
  void heading(std::string title) { heading_ = std::move(title); }

  void flag(const std::string& names, bool& value, const std::string& help);
  // Whole numbers may be written as 1e6.
  void count(const std::string& names, std::int64_t& value, Range range, const std::string& help);
  void count(const std::string& names, int& value, Range range, const std::string& help);
  void count(const std::string& names, std::optional<std::int64_t>& value, Range range,
             const std::string& help);
  void seed(const std::string& names, std::uint64_t& value, const std::string& help);
  void number(const std::string& names, double& value, Range range, const std::string& help);
  void number(const std::string& names, std::optional<double>& value, Range range, const std::string& help);
  void choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
              const std::string& help);
  void text(const std::string& names, std::string& value, const std::string& help);
  void path(const std::string& names, std::filesystem::path& value, const std::string& help);
  void paths(const std::string& names, std::vector<std::filesystem::path>& values, const std::string& help);

  // These take the long names of options already added.
  void require(const std::string& name);
  void exclude(const std::string& name, std::initializer_list<const char*> others);

  // Reads the arguments, then the file that --config names. Returns the help instead, if that was asked for.
  std::optional<std::string> parse(std::vector<std::string> arguments);

  // After parsing: the value of --out, and the files that all the other options name.
  std::filesystem::path out() const { return out_ != nullptr ? *out_ : ""; }
  const std::vector<std::filesystem::path>& inputs() const { return inputs_; }

 private:
  void add(const std::string& names, const std::string& kind, const std::string& default_value,
           const std::string& help, const std::function<void(const std::string&)>& read);

  std::unique_ptr<CLI::App> parser_;
  std::string heading_ = "Options";
  const std::filesystem::path* out_ = nullptr;
  std::vector<std::filesystem::path> inputs_;
};

}  // namespace orrery::app
