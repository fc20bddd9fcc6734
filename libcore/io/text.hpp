#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::io {

// Without surrounding spaces (no-break ones too), tabs, line ends and the NULs of fixed-width exports.
std::string_view trimmed(std::string_view text);

// Ignores surrounding spaces and the case of ASCII letters, and takes an inner space for an underscore.
bool same_name(std::string_view left, std::string_view right);
// As "Inclination (deg)" and "inclination_deg" are for "inclination".
bool is_name_with_unit(std::string_view heading, std::string_view name);

// A number with a decimal point, whatever the locale. "nan" and "inf" count; one past float64's range does
// not.
std::optional<double> parse_number(std::string_view text);

// Whether `text` is a number when its comma, if it has one, is read as the decimal mark.
bool looks_numeric(std::string_view text);

// A user's text for a message: in quotes, cut short, and with control characters escaped.
std::string excerpt(std::string_view text);

// The cause in a message about columns that a header lacks.
std::string no_such_column(const std::vector<std::string>& missing, const std::vector<std::string>& header);

}  // namespace orrery::io
