#include "common/report.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <orrery/core/in_order.hpp>
#include <orrery/core/io/file.hpp>

#include "common/command.hpp"

namespace orrery::app {
namespace {

constexpr std::string_view style = R"(
body { font: 16px/1.5 sans-serif; color: #1a1a1a; background: #fff; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
table { display: block; overflow-x: auto; font-size: .9rem; border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
td { white-space: nowrap }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #ccc; text-align: right }
th:first-child, td:first-child { text-align: left }
figure { margin: 2rem 0 }
svg, img { width: 100%; height: auto }
svg image { image-rendering: pixelated }
figcaption, footer { color: #555; font-size: .9rem }
)";

std::string element(std::string_view tag, std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += fmt::format("&#{};", int{letter});
    } else {
      escaped += letter;
    }
  }
  return fmt::format("<{0}>{1}</{0}>\n", tag, escaped);
}

// RFC 4648.
std::string to_base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    unsigned bits = 0;
    for (std::size_t i = 0; i < group.size(); ++i)
      bits |= unsigned{static_cast<unsigned char>(group[i])} << (16 - 8 * i);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::string embedded(const Figure& figure, const std::string& picture) {
  if (picture.empty())
    return element("p", fmt::format("Not drawn. With gnuplot installed, run: gnuplot {}.gp > {}", figure.name,
                                    figure.picture_name()));
  if (figure.frame_seconds > 0)
    return fmt::format("<img alt=\"An animation\" src=\"data:image/gif;base64,{}\">\n", to_base64(picture));
  return picture.substr(picture.find("<svg"));
}

}  // namespace

std::string to_text(const Grid& grid) {
  std::vector<std::size_t> widths(grid.front().size());
  for (const auto& row : grid)
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  std::string text;
  for (const auto& row : grid) {
    text += fmt::format("{:<{}}", row[0], widths[0]);
    for (std::size_t column = 1; column < row.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    text += '\n';
  }
  return text;
}

Report::Report(std::filesystem::path folder, std::string_view title)
    : folder_(std::move(folder)),
      html_(fmt::format(
          "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width\">\n{}<style>{}</style>\n</head>\n<body>\n{}",
          element("title", title), style, element("h1", title))) {}

void Report::heading(std::string_view text) { html_ += element("h2", text); }

void Report::paragraph(std::string_view text) { html_ += element("p", text); }

void Report::table(const Grid& grid) {
  html_ += "<table>\n";
  for (const auto& row : grid) {
    html_ += "<tr>";
    for (const std::string& cell : row) html_ += element(&row == &grid.front() ? "th" : "td", cell);
    html_ += "</tr>\n";
  }
  html_ += "</table>\n";
}

void Report::figure(Figure figure) { figures_.push_back({std::exchange(html_, {}), std::move(figure)}); }

void Report::write() const {
  std::string page;
  for_each_in_order(std::ssize(figures_), [&](Index index) {
    const PlacedFigure& placed = figures_[index];
    return [&, picture = embedded(placed.figure, draw(placed.figure, folder_))] {
      page += fmt::format("{}<figure>\n{}{}</figure>\n", placed.html_before, picture,
                          element("figcaption", placed.figure.caption));
    };
  });
  page += html_ + element("footer", fmt::format("Made by Orrery {}.", version())) + "</body>\n</html>\n";
  io::write_file(folder_ / "report.html", page);
}

}  // namespace orrery::app
