#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <orrery/core/io/table.hpp>

namespace orrery::app {

// Okabe and Ito's palette, which colour-blind readers can tell apart.
namespace colour {
inline constexpr const char* black = "#000000";
inline constexpr const char* blue = "#0072B2";
inline constexpr const char* green = "#009E73";
inline constexpr const char* orange = "#E69F00";
inline constexpr const char* purple = "#CC79A7";
inline constexpr const char* sky = "#56B4E9";
inline constexpr const char* vermilion = "#D55E00";
}  // namespace colour

struct Figure {
  std::string name;  // Of its files: NAME.csv, NAME.gp and NAME.svg.
  std::string caption;
  io::Table data;
  // Gnuplot commands. The variable `data` names the table, whose columns go by name: `plot data using
  // "x":"y"`.
  std::string script;
  int width = 900;  // Pixels.
  int height = 540;
  // If above 0, each plot in the script is a frame of an animation, NAME.gif.
  double frame_seconds = 0;

  std::string picture_name() const { return name + (frame_seconds > 0 ? ".gif" : ".svg"); }
};

// A gnuplot string in which quotes, backticks and markup are only text.
std::string gnuplot_text(std::string_view text);

// Saves the figure's data and script in `folder`, and draws it. Returns the picture, or nothing, with a note,
// if gnuplot is missing or fails: results are worth keeping without their pictures.
std::string draw(const Figure& figure, const std::filesystem::path& folder);

}  // namespace orrery::app
