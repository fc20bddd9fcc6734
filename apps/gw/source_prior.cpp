#include "gw/source_prior.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <orrery/core/io/file.hpp>

#include "gw/prior_kinds.hpp"
#include "gw/quantities.hpp"

namespace orrery::app::gw {
namespace {

using Constraints = std::vector<SourcePrior::Constraint>;

constexpr std::string_view paper_prior = R"(
mass_1 = Uniform(10, 80)
mass_2 = Uniform(10, 80)
mass_ratio = Constraint(0.125, 1)
a_1 = Uniform(0, 0.88)
a_2 = Uniform(0, 0.88)
tilt_1 = Sine()
tilt_2 = Sine()
phi_12 = Uniform(0, 2 * pi)
phi_jl = Uniform(0, 2 * pi)
theta_jn = Sine()
phase = Uniform(0, 2 * pi)
luminosity_distance = UniformSourceFrame(100, 1000)
ra = Uniform(0, 2 * pi)
dec = Cosine()
psi = Uniform(0, pi)
)";

Parameters to_source(Point values, bool has_component_masses) {
  Parameters source;
  for (std::size_t index = 0; index < parameter_fields.size(); ++index)
    source.*parameter_fields[index].member = values[index];
  if (!has_component_masses) set_masses(source, values[0], values[1]);
  return source;
}

bool satisfies(const Constraints& constraints, const Parameters& source) {
  return source.mass_1 >= source.mass_2 &&
         std::ranges::all_of(constraints, [&](const SourcePrior::Constraint& constraint) {
           const double value = constraint.of(source);
           return value >= constraint.minimum && value <= constraint.maximum;
         });
}

// Distance is integrated over on its own, so nothing that depends on it can be constrained.
SourcePrior::Constraint to_constraint(const PriorStatement& statement, const PriorEntry& entry) {
  std::vector<Derived> known{{"mass_1", [](const Parameters& source) { return source.mass_1; }},
                             {"mass_2", [](const Parameters& source) { return source.mass_2; }}};
  std::ranges::copy_if(derived_quantities(), std::back_inserter(known), [](const Derived& quantity) {
    return quantity.needs.back() != "luminosity_distance";
  });
  std::vector<std::string> names;
  for (const Derived& quantity : known) {
    if (quantity.name == statement.name) return {quantity.name, quantity.of, entry.minimum, entry.maximum};
    names.push_back(quantity.name);
  }
  statement.reject(fmt::format("a Constraint is supported only on {}", fmt::join(names, ", ")));
}

std::vector<std::string> sampled_names(const std::vector<PriorStatement>& statements) {
  std::vector<std::string> names(parameter_fields.size());
  std::ranges::transform(parameter_fields, names.begin(), &ParameterField::name);
  const auto samples_chirp_mass = [](const PriorStatement& statement) {
    return statement.name == "chirp_mass" && statement.kind != "Constraint";
  };
  if (std::ranges::any_of(statements, samples_chirp_mass)) {
    names[0] = "chirp_mass";
    names[1] = "mass_ratio";
  }
  return names;
}

void check_range(const PriorStatement& statement, const PriorEntry& entry) {
  const bool starts_at_zero = statement.name == "luminosity_distance" && entry.minimum == 0;
  for (const double bound : {starts_at_zero ? entry.maximum : entry.minimum, entry.maximum}) {
    if (const auto cause = impossibility(statement.name, bound))
      statement.reject(fmt::format("it reaches {}, but {}", bound, *cause));
  }
}

std::string to_text(const Json& description) {
  std::string lines;
  for (const auto& [name, prior] : description.members())
    lines += fmt::format("{} = {}\n", name, prior.text());
  return lines;
}

}  // namespace

SourcePrior::SourcePrior(const std::vector<inference::Prior::Parameter>& parameters,
                         const Constraints& constraints, Json description)
    : constraints_(constraints),
      joint_(parameters,
             [constraints, in_components = parameters[0].name == "mass_1"](Point values) {
               return satisfies(constraints, to_source(values, in_components));
             }),
      description_(std::move(description)) {}

SourcePrior SourcePrior::parse(std::string_view text, const std::string& source, double trigger) {
  std::vector<PriorStatement> statements = parse_prior(text, source);
  if (std::ranges::count(statements, "geocent_time", &PriorStatement::name) == 0)
    statements.push_back(
        {source, "geocent_time", "Uniform", {{.number = trigger - 0.1}, {.number = trigger + 0.1}}});
  const std::vector<std::string> names = sampled_names(statements);

  std::map<std::string, inference::Distribution> distributions;
  Constraints constraints;
  Json description;
  for (const PriorStatement& statement : statements) {
    if (description.has(statement.name)) statement.reject("it is given a second time");
    if (statement.kind != "Constraint" && std::ranges::count(names, statement.name) == 0)
      statement.reject(fmt::format(
          "this is not a parameter that can be sampled here; those are {}{}", fmt::join(names, ", "),
          names[0] == "mass_1" ? ", with chirp_mass and mass_ratio as the other choice of masses" : ""));
    const PriorEntry entry = interpret(statement);
    if (entry.distribution) {
      check_range(statement, entry);
      distributions.emplace(statement.name, *entry.distribution);
    } else {
      constraints.push_back(to_constraint(statement, entry));
    }
    description = description.with({{statement.name, entry.canonical}});
  }

  std::vector<inference::Prior::Parameter> parameters;
  std::vector<std::string> missing;
  for (const std::string& name : names) {
    if (distributions.contains(name)) {
      parameters.push_back({name, distributions.at(name)});
    } else {
      missing.push_back(name);
    }
  }
  if (!missing.empty())
    throw InputError(
        fmt::format("{}: there is no prior or fixed value for {}", source, fmt::join(missing, ", ")));
  try {
    return {parameters, constraints, description};
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: with mass_1 >= mass_2, {}", source, error.what()));
  }
}

SourcePrior SourcePrior::read(const std::filesystem::path& path, double trigger) {
  if (path.empty()) return parse(paper_prior, "the default prior", trigger);
  return parse(io::read_file(path, io::mebibyte), path.string(), trigger);
}

SourcePrior SourcePrior::moved(double seconds) const {
  if (seconds == 0) return *this;
  const inference::Distribution& times = joint_["geocent_time"];
  if (!times.is_uniform() && !times.is_fixed())
    throw InputError("only a uniform or fixed prior on geocent_time can be moved to another trigger");
  const std::string line =
      times.is_fixed() ? fmt::to_string(times.minimum() + seconds)
                       : fmt::format("Uniform({}, {})", times.minimum() + seconds, times.maximum() + seconds);
  return parse(to_text(description_.with({{"geocent_time", line}})), "the prior", 0);
}

std::string SourcePrior::text() const { return to_text(description_); }

Parameters SourcePrior::source(Point values) const { return to_source(values, has_component_masses()); }

bool SourcePrior::allows(const Parameters& source) const { return satisfies(constraints_, source); }

Parameters SourcePrior::draw(RandomStream& random) const { return source(joint_.draw(random)); }

}  // namespace orrery::app::gw
