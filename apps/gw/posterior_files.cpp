#include "gw/posterior_files.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/io/file.hpp>

#include "common/run_folder.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> known_names() {
  std::vector<std::string> names(parameter_fields.size());
  std::ranges::transform(parameter_fields, names.begin(), &ParameterField::name);
  for (const Derived& quantity : derived_quantities()) names.push_back(quantity.name);
  return names;
}

// Python writes NaN and Infinity, which JSON lacks.
std::string with_nulls(std::string_view text) {
  std::string result;
  bool in_string = false;
  while (!text.empty()) {
    std::size_t length = in_string && text[0] == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    if (text[0] == '"') in_string = !in_string;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (in_string || text[0] != word[0] || !text.starts_with(word)) continue;
      piece = "null";
      length = word.size();
    }
    result += piece;
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

io::Table read_bilby_posterior(const fs::path& path) {
  const Json result = Json::parse(with_nulls(io::read_file(path, 2 * io::gibibyte)), path.string());
  if (!result.has("posterior") || !result["posterior"].has("content"))
    throw InputError(path.string() + ": there is no posterior in it, as there is in bilby's results");
  const Json content = result["posterior"]["content"];
  io::Table table;
  for (const std::string& name : known_names()) {
    if (!content.has(name)) continue;
    std::vector<double> values;
    for (const Json& item : content[name].items()) values.push_back(item.number());
    if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); }) ||
        (table.rows() > 0 && std::ssize(values) != table.rows()))
      throw InputError(fmt::format("{}: some samples of {} are missing or NaN", path.string(), name));
    table.add(name, std::move(values));
  }
  if (table.rows() == 0) throw InputError(path.string() + ": it has no samples of a binary's parameters");
  return table;
}

}  // namespace

void write_bilby_result(const fs::path& path, const io::Table& table, const Posterior& posterior,
                        const SourcePrior& prior, double noise_log_likelihood, const Json& settings) {
  std::vector<Json> sampled;
  std::vector<Json> fixed;
  std::vector<Json> constrained;
  for (const auto& [name, distribution] : prior.joint().parameters())
    (distribution.is_fixed() ? fixed : sampled).emplace_back(name);
  for (const SourcePrior::Constraint& constraint : prior.constraints())
    constrained.emplace_back(constraint.name);
  std::string head = Json{{"label", "orrery"},
                          {"outdir", fs::absolute(final_place(path)).parent_path().string()},
                          {"sampler", "orrery"},
                          {"version", fmt::format("orrery={}", version())},
                          {"search_parameter_keys", sampled},
                          {"fixed_parameter_keys", fixed},
                          {"constraint_parameter_keys", constrained},
                          {"priors", prior.description()},
                          {"log_bayes_factor", posterior.bayes_factor.log_value},
                          {"log_evidence", posterior.bayes_factor.log_value + noise_log_likelihood},
                          {"log_evidence_err", posterior.bayes_factor.error},
                          {"log_noise_evidence", noise_log_likelihood},
                          {"use_ratio", true},
                          {"meta_data", Json{{"orrery", settings}}}}
                         .dump();
  // The samples are too many to build as values first.
  head.pop_back();
  io::OutputFile file(path);
  file.write(head + R"(,"posterior":{"__dataframe__":true,"content":{)");
  const std::vector<std::string> names = quantity_names(table);
  for_each_in_order(std::ssize(names), [&](Index which) {
    const std::string& name = names[which];
    return [&file, list = fmt::format("\"{}\":[{}],\n", name, fmt::join(table.numbers(name), ","))] {
      file.write(list);
    };
  });
  file.write(fmt::format("\"log_likelihood\":[{}]}}}}}}\n", fmt::join(posterior.log_likelihood_ratio, ",")));
  file.commit();
}

io::Table read_posterior(const fs::path& path) {
  if (path.extension() == ".json") return with_derived(read_bilby_posterior(path));
  return with_derived(
      io::read_table(fs::is_directory(path) ? path / "posterior.csv" : path, {"luminosity_distance"}));
}

std::vector<std::string> quantity_names(const io::Table& table) {
  std::vector<std::string> names = known_names();
  std::erase_if(names, [&](const std::string& name) { return !table.has(name); });
  return names;
}

}  // namespace orrery::app::gw
