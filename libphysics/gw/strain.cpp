#include <algorithm>
#include <cmath>
#include <fstream>
#include <regex>

#include <fmt/core.h>

#include <orrery/core/io/npy.hpp>
#include <orrery/core/io/table.hpp>
#include <orrery/core/ops/elementwise.hpp>
#include <orrery/core/ops/shape.hpp>
#include <orrery/core/span.hpp>

#include "strain_files.hpp"

namespace orrery::physics::gw {
namespace {

namespace fs = std::filesystem;

// What a text or .npy file holds. `times` is empty if it has one column.
struct Series {
  std::vector<double> times, values;
  std::string head;  // The first lines of a text file.
};

Series read_npy_series(const fs::path& path) {
  const Tensor array = contiguous(astype(io::load_npy(path), float64));
  const auto numbers = as_span<double>(array);
  const Shape& shape = array.shape();
  const Index rows = shape.rank() == 0 ? 0 : shape[0];
  if (rows > 2 && rows == array.size()) return {.values = {numbers.begin(), numbers.end()}};
  if (shape.rank() != 2 || (rows != 2 && shape[1] != 2))
    throw InputError(path.string() + ": expected an array of strain, or of time and strain");
  Series series;
  const Index count = array.size() / 2;
  for (Index sample = 0; sample < count; ++sample) {
    series.times.push_back(numbers[rows == 2 ? sample : 2 * sample]);
    series.values.push_back(numbers[rows == 2 ? count + sample : 2 * sample + 1]);
  }
  return series;
}

Series read_text_series(const fs::path& path) {
  std::string head(4096, '\0');
  std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
  std::erase(head, '\0');
  std::ranges::replace(head, '\r', '\n');
  // A row with two numbers. A bare comma parts them only beside a decimal point, or it may be a decimal mark.
  static const std::regex two_columns(
      R"(\n[ "]*\d[\d.,eE+-]*"?[ \t;]+"?[-+\dnN]|\n[ "]*\d+\.[\deE+-]*"?,"?[-+\dnN])");
  static const std::regex header(R"((^|\n)[^\n]*\btime"?[,;\t][^\n]*\bstrain\b)", std::regex::icase);
  const bool has_header = std::regex_search(head, header);
  if (!has_header && !std::regex_search(head, two_columns))
    return {.values = io::read_headerless_table(path, {"strain"}).numbers("strain", io::NonFinite::allow),
            .head = head};
  const io::Table table =
      (has_header && head[0] != '#' ? io::read_table : io::read_headerless_table)(path, {"time", "strain"});
  return {table.numbers("time"), table.numbers("strain", io::NonFinite::allow), head};
}

std::string find(const std::string& text, const char* pattern) {
  std::smatch match;
  return std::regex_search(text, match, std::regex(pattern)) ? match.str(1) : "";
}

std::optional<double> find_number(const std::string& text, const char* pattern) {
  const std::string found = find(text, pattern);
  return found.empty() ? std::nullopt : std::optional(std::stod(found));
}

// Puts each value at its own time, and leaves NaN where rows are missing.
void place_by_times(Strain& strain, const Series& series) {
  const std::vector<double>& times = series.times;
  std::vector<double> steps;
  for (std::size_t row = 1; row < times.size(); ++row) {
    steps.push_back(times[row] - times[row - 1]);
    if (!(steps.back() > 0))
      throw InputError(
          fmt::format("{}: the times must increase, but {} follows {}; are too few digits saved?",
                      strain.source, times[row], times[row - 1]));
  }
  if (steps.empty()) throw InputError(strain.source + ": there is only one sample");
  // A GPS time is rounded to 0.24 microseconds or worse, so one step gives the rate only roughly.
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  std::ranges::nth_element(steps, middle);
  double usual_seconds = 0;
  double usual_steps = 0;
  for (std::size_t row = 1; row < times.size(); ++row) {
    if (times[row] - times[row - 1] > 1.5 * *middle) continue;
    usual_seconds += times[row] - times[row - 1];
    ++usual_steps;
  }
  strain.rate = std::round(usual_steps / usual_seconds);
  strain.start = times.front();
  const double count = std::round((times.back() - strain.start) * strain.rate) + 1;
  if (count > most_samples)
    throw InputError(
        fmt::format("{}: the times span {} samples; the limit is {}", strain.source, count, most_samples));
  strain.samples.assign(static_cast<std::size_t>(count), NAN);
  for (std::size_t row = 0; row < times.size(); ++row) {
    const double place = (times[row] - strain.start) * strain.rate;
    if (std::abs(place - std::round(place)) > 0.1)
      throw InputError(
          fmt::format("{}: the time {} falls between samples at {} Hz; they must be evenly spaced",
                      strain.source, times[row], strain.rate));
    strain.samples[std::lround(place)] = series.values[row];
  }
}

void place_by_labels(Strain& strain, Series series, const std::string& name, const StrainRequest& request) {
  auto start = find_number(series.head, R"(starting GPS (\d{1,12}(\.\d{1,12})?))");
  auto rate = find_number(series.head, R"((\d{1,9}) samples per second)");
  if (!start) start = request.start;
  if (!rate) rate = request.rate;
  if (!start) start = find_number(name, R"(-(\d{9,10})-\d+\.\w+$)");
  if (const auto seconds = find_number(name, R"(-\d{9,10}-(\d{1,9})\.\w+$)"); seconds && !rate) {
    rate = static_cast<double>(series.values.size()) / *seconds;
    if (*rate != std::round(*rate))
      throw InputError(fmt::format("{}: {} samples do not fill the {} s in its name; is it cut short?",
                                   strain.source, series.values.size(), *seconds));
  }
  if (!start || !rate)
    throw InputError(strain.source +
                     ": the file has no times. Give its GPS start and sample rate (--start and "
                     "--sample-rate), or add a first column of GPS times");
  strain.start = *start;
  strain.rate = *rate;
  strain.samples = std::move(series.values);
}

}  // namespace

SampleRange requested_samples(const Strain& strain, Index total, const StrainRequest& request) {
  if (!std::isfinite(strain.start) || !std::isfinite(strain.rate) || strain.rate < 1)
    throw InputError(fmt::format("{}: a start of {} and a rate of {} Hz make no sense", strain.source,
                                 strain.start, strain.rate));
  const auto sample_at = [&](double time) {
    return static_cast<Index>(
        std::clamp(std::floor((time - strain.start) * strain.rate), 0.0, static_cast<double>(total)));
  };
  const SampleRange range{sample_at(request.from), sample_at(request.to) - sample_at(request.from)};
  if (range.count <= 0)
    throw InputError(fmt::format("{}: the trigger is outside the file, which runs from GPS {} to {}",
                                 strain.source, strain.start, strain.time(total)));
  if (range.count > most_samples)
    throw InputError(fmt::format("{}: {} samples are asked for; the limit is {}", strain.source, range.count,
                                 most_samples));
  return range;
}

Strain read_strain(const fs::path& path, const StrainRequest& request) {
  if (is_hdf5(path)) return read_hdf5_strain(path, request);
  if (path.extension() == ".gwf")
    throw InputError(path.string() + ": frame files are not read; give HDF5, text or .npy");

  Series series = path.extension() == ".npy" ? read_npy_series(path) : read_text_series(path);
  const std::string name = path.filename();
  Strain strain{.detector = find(series.head, R"(strain for .*\b([HLV]1)\b)"), .source = path.string()};
  if (strain.detector.empty()) strain.detector = find(name, R"(^[HLV]-([HLV]1)_)");
  if (series.times.empty()) {
    place_by_labels(strain, std::move(series), name, request);
  } else {
    place_by_times(strain, series);
    // Times that count from zero.
    if (request.start && strain.start < 1e8) strain.start += *request.start;
  }

  const SampleRange range = requested_samples(strain, std::ssize(strain.samples), request);
  strain.samples.resize(range.first + range.count);
  strain.samples.erase(strain.samples.begin(), strain.samples.begin() + range.first);
  strain.start = strain.time(range.first);
  return strain;
}

}  // namespace orrery::physics::gw
