#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace orrery::app::gw {

// Both try three times when the fault may pass, and then throw an Error.

// Nothing if the server answers 404.
std::optional<std::string> http_get(const std::string& url);

// Appends what `path` still lacks, so that a download which was cut off goes on from there.
void http_download(const std::string& url, const std::filesystem::path& path);

}  // namespace orrery::app::gw
