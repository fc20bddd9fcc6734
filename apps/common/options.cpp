#include "common/options.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/format.h>

#include <orrery/core/error.hpp>
#include <orrery/core/io/file.hpp>

namespace orrery::app {
namespace {

// CLI11 has no limit of its own, and would take a byte-order mark for part of the first key.
std::string read_config(std::istream& input) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text(io::mebibyte + 1, '\0');
  text.resize(input.read(text.data(), std::ssize(text)).gcount());
  if (std::ssize(text) > io::mebibyte) throw std::length_error("it is larger than the limit of 1 MiB");
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

// TOML or INI. Keys at the top apply to any command; those under [circumbinary] or [circumbinary.train] apply
// to those commands only.
class SectionedConfig : public CLI::ConfigTOML {
 public:
  explicit SectionedConfig(const std::string& command) : words_(CLI::detail::split(command, ' ')) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::istringstream text(read_config(input));
    std::vector<CLI::ConfigItem> items = CLI::ConfigTOML::from_config(text);
    std::erase_if(items, [&](const CLI::ConfigItem& item) {
      const bool marks_section = item.name == "++" || item.name == "--";
      const bool is_ours = std::ranges::mismatch(item.parents, words_).in1 == item.parents.end() ||
                           item.parents == std::vector{words_.back()};
      return marks_section || !is_ours;
    });
    // The first value of an option wins, so the narrowest section goes first.
    std::ranges::sort(items, std::greater{}, [](const auto& item) { return item.parents.size(); });
    for (CLI::ConfigItem& item : items) {
      item.parents.clear();
      std::ranges::replace(item.name, '_', '-');
    }
    return items;
  }

 private:
  std::vector<std::string> words_;
};

// Leaves out CLI11's lists of the options that exclude one another, which an error gives when it matters.
class ShortFormatter : public CLI::Formatter {
 public:
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string all = CLI::Formatter::make_option_opts(option);
    return all.substr(0, all.find(" Excludes:"));
  }
};

// CLI11 would read 010 as octal, and -1 as a very large seed.
template <class Number>
Number read_number(const std::string& names, const std::string& text, std::string_view kind) {
  Number value{};
  const char* end = text.data() + text.size();
  // CLI11 leaves the = on the value of -a=3.
  const std::size_t start = std::min(text.find_first_not_of("=+"), text.size());
  const auto [stop, error] = std::from_chars(text.data() + start, end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(static_cast<double>(value)))
    throw InputError(fmt::format("{} is \"{}\", which is not {}", names, text, kind));
  return value;
}

double read_within(const std::string& names, const std::string& text, Options::Range range) {
  const auto value = read_number<double>(names, text, "a finite number written like 0.25 or 1e4");
  if (value < range.least || value > range.most)
    throw InputError(fmt::format("{} is {}; give {} to {}", names, text, range.least, range.most));
  return value;
}

std::int64_t read_count(const std::string& names, const std::string& text, Options::Range range) {
  const double value = read_within(names, text, range);
  if (value != std::floor(value)) throw InputError(fmt::format("{} is {}; give a whole number", names, text));
  return static_cast<std::int64_t>(value);
}

}  // namespace

Options::Options(const std::string& command, const std::string& summary, const std::string& example)
    : parser_(std::make_unique<CLI::App>(summary, "orrery " + command)) {
  parser_->footer("Example:\n  " + example);
  parser_->formatter(std::make_shared<ShortFormatter>());
  parser_->get_formatter()->column_width(34);
  parser_->set_help_flag();  // `parse` adds it again, at the end of the list.
  parser_->config_formatter(std::make_shared<SectionedConfig>(command));
  parser_->allow_config_extras(CLI::config_extras_mode::error);
}

Options::~Options() = default;

void Options::add(const std::string& names, const std::string& kind, const std::string& default_value,
                  const std::string& help, const std::function<void(const std::string&)>& read) {
  const auto read_each = [read](const CLI::results_t& values) {
    std::ranges::for_each(values, read);
    return true;
  };
  const std::string description =
      default_value.empty() ? help : fmt::format("{} (default {})", help, default_value);
  parser_->add_option(names, read_each, description)->type_name(kind)->group(heading_);
}

void Options::flag(const std::string& names, bool& value, const std::string& help) {
  parser_->add_flag(names, value, help)->group(heading_);
}

void Options::count(const std::string& names, std::int64_t& value, Range range, const std::string& help) {
  add(names, "N", std::to_string(value), help,
      [=, &value](const std::string& text) { value = read_count(names, text, range); });
}

void Options::count(const std::string& names, int& value, Range range, const std::string& help) {
  add(names, "N", std::to_string(value), help,
      [=, &value](const std::string& text) { value = static_cast<int>(read_count(names, text, range)); });
}

void Options::count(const std::string& names, std::optional<std::int64_t>& value, Range range,
                    const std::string& help) {
  add(names, "N", "", help, [=, &value](const std::string& text) { value = read_count(names, text, range); });
}

void Options::seed(const std::string& names, std::uint64_t& value, const std::string& help) {
  add(names, "N", std::to_string(value), help, [=, &value](const std::string& text) {
    value = read_number<std::uint64_t>(names, text, "a whole number from 0 to 2^64 - 1");
  });
}

void Options::number(const std::string& names, double& value, Range range, const std::string& help) {
  add(names, "X", fmt::to_string(value), help,
      [=, &value](const std::string& text) { value = read_within(names, text, range); });
}

void Options::number(const std::string& names, std::optional<double>& value, Range range,
                     const std::string& help) {
  add(names, "X", "", help,
      [=, &value](const std::string& text) { value = read_within(names, text, range); });
}

void Options::choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) {
  add(names, fmt::to_string(fmt::join(choices, "|")), value, help, [=, &value](const std::string& text) {
    value = CLI::detail::to_lower(text);
    if (std::ranges::find(choices, value) == choices.end())
      throw InputError(fmt::format("{} is \"{}\"; give one of {}", names, text, fmt::join(choices, ", ")));
  });
}

void Options::text(const std::string& names, std::string& value, const std::string& help) {
  add(names, "TEXT", value, help, [&value](const std::string& given) { value = given; });
}

void Options::path(const std::string& names, std::filesystem::path& value, const std::string& help) {
  if (names == "--out") out_ = &value;
  add(names, "PATH", value.string(), help, [this, names, &value](const std::string& text) {
    if (text.empty()) throw InputError(names + " is empty; give a path");
    value = text;
    if (&value != out_) inputs_.push_back(value);
  });
}

void Options::paths(const std::string& names, std::vector<std::filesystem::path>& values,
                    const std::string& help) {
  add(names, "PATH", "", help + " (may be repeated)", [this, &values](const std::string& text) {
    values.emplace_back(text);
    inputs_.emplace_back(text);
    if (const std::size_t sign = text.find('='); sign != std::string::npos)
      inputs_.emplace_back(text.substr(sign + 1));  // As in H1=FILE.
  });
  parser_->get_options().back()->take_all()->allow_extra_args(!names.starts_with('-'));
}

void Options::require(const std::string& name) { parser_->get_option(name)->required(); }

void Options::exclude(const std::string& name, std::initializer_list<const char*> others) {
  for (const char* other : others) parser_->get_option(name)->excludes(parser_->get_option(other));
}

std::optional<std::string> Options::parse(std::vector<std::string> arguments) {
  parser_->set_config("--config", "", "Read options from lines of NAME = VALUE")
      ->type_name("PATH")
      ->group(heading_);
  parser_->set_help_flag("-h,--help", "Show this help")->group(heading_);
  std::ranges::reverse(arguments);  // CLI11 takes them from the back.
  try {
    parser_->parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return parser_->help();
  } catch (const CLI::ConfigError& error) {
    const std::string message = error.what();  // Ends with the key.
    throw InputError(fmt::format("{}: \"{}\" is not an option of `{}`",
                                 parser_->get_config_ptr()->as<std::string>(),
                                 message.substr(message.rfind(' ') + 1), parser_->get_name()));
  } catch (const std::length_error& error) {
    throw InputError(fmt::format("{}: {}", parser_->get_config_ptr()->as<std::string>(), error.what()));
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{}; see `{} --help`", error.what(), parser_->get_name()));
  }
  for (const std::string& file : parser_->get_config_ptr()->results()) inputs_.emplace_back(file);
  return std::nullopt;
}

}  // namespace orrery::app
