#pragma once

#include <orrery/core/io/table.hpp>

#include "io/cells.hpp"
#include "io/header.hpp"

// The steps of reading a table.
namespace orrery::io {

// The lines after any byte-order mark. Throws an InputError if this is not plain text.
Lines lines_of(std::string_view text, std::string_view file);

// `header.rows` must lie in the text of `cells`.
Table pack_rows(const std::shared_ptr<Cells>& cells, const Header& header,
                const std::vector<std::string>& needed, bool ends_file);

}  // namespace orrery::io
