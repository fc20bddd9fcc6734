#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <orrery/core/io/table.hpp>
#include <orrery/physics/gw/waveform.hpp>

#include "gw/libraries.hpp"

namespace orrery::app::gw {

// A function of a source's parameters, under bilby's name.
struct Derived {
  std::string name;
  double (*of)(const Parameters&);
  std::vector<std::string> needs;
};

const std::vector<Derived>& derived_quantities();

// "mass_1 (M☉)", "tilt_1 (rad)", "chi_eff".
std::string with_unit(const std::string& name);

// Why no source can have this value of a parameter, if none can.
std::optional<std::string> impossibility(std::string_view name, double value);

// The 15 parameters and all that is derived from them.
io::Table to_table(std::span<const Parameters> sources);

// The parameters and derived quantities that the table has, or has the makings of, as numbers.
io::Table with_derived(const io::Table& given);

struct SourceTable {
  io::Table table;
  std::vector<Parameters> sources;
};

// Reads and checks the columns of `fields`. Chirp mass and mass ratio may stand for the masses, and a
// waveform without precession needs no azimuths of spins.
SourceTable read_sources(const std::filesystem::path& path, std::span<const ParameterField> fields,
                         const Waveform& waveform);

}  // namespace orrery::app::gw
