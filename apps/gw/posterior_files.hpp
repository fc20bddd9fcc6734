#pragma once

#include <filesystem>

#include <orrery/core/io/table.hpp>

#include "gw/sampler.hpp"

namespace orrery::app::gw {

// As bilby.read_in_result opens it. `table` holds the samples, and `settings` goes into its metadata.
void write_bilby_result(const std::filesystem::path& path, const io::Table& table, const Posterior& posterior,
                        const SourcePrior& prior, double noise_log_likelihood, const Json& settings);

// From a run's folder, a table, or bilby's JSON. Derived columns are added where they can be.
io::Table read_posterior(const std::filesystem::path& path);

// The parameters and derived quantities that the table has, in their usual order.
std::vector<std::string> quantity_names(const io::Table& table);

}  // namespace orrery::app::gw
