#include "lagrangian/fit_figures.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <orrery/core/ops.hpp>

#include "lagrangian/plotting.hpp"

namespace orrery::app::lagrangian {
namespace {

using physics::Identification;

std::string style_of(physics::MachineForm form) {
  static const std::array<Contender, 4> looks{{{"", "Linear", colour::orange, 3},
                                               {"", "Rigid chain", colour::blue, 1},
                                               {"", "Series", colour::green, 2},
                                               {"", "With a network", colour::purple, 4}}};
  return line_style(looks[static_cast<std::size_t>(form)]);
}

std::string label_of(const Identification& fit, const Names& names, Index i) {
  const bool is_degrees = select(fit.machine.units, 0, i).item() != 1;
  return names[i] + (i >= fit.machine.angles ? "" : is_degrees ? " (deg)" : " (rad)");
}

// A grid of panels of this height in pixels, with room for a legend below.
std::string panels(Figure& figure, Index rows, Index columns, int height) {
  figure.width = 1000;
  figure.height = static_cast<int>(rows) * (height + 85) + 45;
  const auto share = [&](double pixels) { return pixels / figure.height; };
  return fmt::format("{}set multiplot layout {},{} margins 0.1,0.97,{:.3f},{:.3f} spacing 0.1,{:.3f}\n",
                     legend_below, rows, columns, share(105), 1 - share(20), share(85));
}

std::string panel_for_each_coordinate(Figure& figure, Index n) {
  const Index columns = n == 4 ? 2 : std::min<Index>(n, 3);
  return panels(figure, (n + columns - 1) / columns, columns, n <= 2 ? 320 : 240);
}

std::string range_around(const Tensor& values) {
  std::vector<double> present = values.to_vector();
  std::erase_if(present, [](double value) { return std::isnan(value); });
  if (present.empty()) return "[*:*]";
  const auto [least, most] = std::ranges::minmax(present);
  return fmt::format("[{}:{}]", least - 0.15 * (most - least), most + 0.15 * (most - least));
}

}  // namespace

Figure forecasts_figure(const Identification& fit, const Names& names) {
  Figure figure{
      .name = "forecasts",
      .caption = "Free forecasts over the measurements, on stretches that the models were not fitted to."};
  const physics::Forecasts& first = fit.candidates[0].held_out;
  const Index runs = first.starts.size();
  const Index shown = std::min<Index>(runs, 2);
  figure.script = panels(figure, std::ssize(names), shown, 200);
  for (Index i = 0; i < std::ssize(names); ++i) {
    for (Index panel = 0; panel < shown; ++panel) {
      const Index run = panel * (runs - 1);
      const auto start = select(first.starts, 0, run).item<Index>();
      const auto add = [&](const std::string& kind, const Tensor& all) {
        const std::string column = fmt::format("{}_q{}_{}", kind, i + 1, panel + 1);
        figure.data.add(column, select(select(all, 0, run), 1, i).to_vector());
        return fmt::format("data using 't':'{}' ", column);
      };
      if (i + panel == 0)
        figure.data.add("t", (fit.states.step * astype(arange(first.found.size(1)), float64)).to_vector());
      std::vector lines{add("measured", first.measured) +
                        "with points pt 7 ps 0.7 lc '#CCCCCC' title 'Measured'"};
      for (const physics::Candidate& candidate : fit.candidates)
        lines.push_back(add(name_of(candidate.form), candidate.held_out.found) + style_of(candidate.form));
      figure.script += fmt::format(
          "set xlabel 'Time after {:.6g}, in file {}'\nset ylabel {}\nset yrange {}\n{}unset key\n",
          select(fit.states.times, 0, start).item(), select(fit.states.recording, 0, start).item() + 1,
          gnuplot_text(label_of(fit, names, i)), range_around(select(select(first.measured, 0, run), 1, i)),
          plot(lines));
    }
  }
  figure.script += "unset multiplot\n";
  return figure;
}

Figure horizon_figure(const Identification& fit, const Names& names) {
  Figure figure{.name = "error_by_horizon",
                .caption =
                    "The RMS error of the held-out forecasts, over all their samples up to each horizon. It "
                    "includes the noise of the measurements."};
  const Index steps = fit.candidates[0].held_out.errors.size(0);
  figure.data.add("horizon", (fit.states.step * astype(arange(steps), float64)).to_vector());
  figure.script = logarithmic + panel_for_each_coordinate(figure, std::ssize(names)) +
                  "set xlabel 'Horizon (recorded unit)'\n";
  for (Index i = 0; i < std::ssize(names); ++i) {
    std::vector<std::string> lines;
    for (const physics::Candidate& candidate : fit.candidates) {
      const std::string column = fmt::format("{}_q{}", name_of(candidate.form), i + 1);
      figure.data.add(column, select(candidate.held_out.errors, 1, i).to_vector());
      lines.push_back(
          fmt::format("data every ::1 using 'horizon':'{}' {}", column, style_of(candidate.form)));
    }
    figure.script += fmt::format("set ylabel {}\n{}unset key\n",
                                 gnuplot_text("Error in " + label_of(fit, names, i)), plot(lines));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

Figure energy_budget_figure(const Identification& fit) {
  Figure figure{.name = "energy", .width = 1000, .height = 440};
  figure.caption =
      "The model's energy at the estimated states, and the energy that its friction and the applied forces "
      "account for along the same motion. A good model's two curves keep together. Gaps and files are joined "
      "end to end.";
  const physics::Machine& machine = fit.machine;
  const auto& [step, recording, times, q, v, forces, noise] = fit.states;
  Tensor pushes = -machine.friction_forces(q, v);
  if (machine.knows_forces) pushes += machine.generalised_forces(forces);
  const std::vector<double> power = vecdot(pushes, v).to_vector();
  const Tensor all_energies = machine.energy(q, v) - min(machine.potential(q));
  const std::vector<double> energies = all_energies.to_vector();
  const std::vector<double> clock = times.to_vector();

  // The work is known up to a constant in each unbroken piece, which the noisy first state should not set
  // alone.
  std::vector<double> budget(energies.size());
  double excess = 0;
  for (std::size_t first = 0, row = 0; row < budget.size(); ++row) {
    if (row > first) budget[row] = budget[row - 1] + step * (power[row - 1] + power[row]) / 2;
    excess += energies[row] - budget[row];
    if (row + 1 < budget.size() && std::abs(clock[row + 1] - clock[row] - step) < step / 2) continue;
    for (std::size_t member = first; member <= row; ++member)
      budget[member] += excess / static_cast<double>(row + 1 - first);
    first = row + 1;
    excess = 0;
  }
  const auto thinned = [](const Tensor& x) {
    return slice(x, 0, 0, to_end, x.size() / 3'000 + 1).to_vector();
  };
  figure.data.add("t", thinned(step * astype(arange(times.size()), float64)))
      .add("energy", thinned(all_energies))
      .add("accounted", thinned(tensor(budget)));
  figure.script = fmt::format(
      "set key outside top center horizontal\nset xlabel 'Time in motion (recorded unit)'\nset ylabel "
      "'Energy{}'\n{}",
      machine.knows_forces ? "" : " (arbitrary unit)",
      plot({"data using 't':'energy' with lines lw 4 lc '#BBBBBB' title 'At the measured states'",
            fmt::format(
                "data using 't':'accounted' with lines lw 1.5 lc '{}' title 'From friction and forces'",
                colour::blue)}));
  return figure;
}

Figure potential_figure(const Identification& fit, const Names& names) {
  Figure figure{.name = "potential",
                .caption =
                    "The learnt potential energy along each coordinate, through the recorded position where "
                    "it is least."};
  const physics::Machine& machine = fit.machine;
  const Index n = machine.coordinates();
  const Tensor lowest = select(fit.states.q, 0, argmin(machine.potential(fit.states.q)).item<Index>());
  figure.script = panel_for_each_coordinate(figure, n) +
                  fmt::format("set ylabel 'Potential{}'\n", machine.knows_forces ? "" : " (arbitrary unit)");
  for (Index i = 0; i < n; ++i) {
    const Tensor low = select(machine.low, 0, i);
    const Tensor high = select(machine.high, 0, i);
    const Tensor reach =
        i < machine.angles ? std::numbers::pi / select(machine.units, 0, i) : 0.75 * (high - low);
    const Tensor x = (low + high) / 2 + reach * linspace(-1, 1, 201);
    const Tensor potential = machine.potential(where(arange(n) == i, expand_dims(x, 1), lowest)) -
                             machine.potential(expand_dims(lowest, 0));
    figure.data.add(fmt::format("q{}", i + 1), x.to_vector())
        .add(fmt::format("potential_{}", i + 1), potential.to_vector())
        .add(fmt::format("recorded_{}", i + 1), where(x >= low && x <= high, potential, NAN).to_vector());
    figure.script += fmt::format(
        "set xlabel {}\n{}unset key\nunset ylabel\n", gnuplot_text(label_of(fit, names, i)),
        plot({fmt::format("data using 'q{0}':'potential_{0}' with lines lw 1.5 dt 2 lc '#777777' title "
                          "'Beyond the recordings'",
                          i + 1),
              fmt::format("data using 'q{0}':'recorded_{0}' with lines lw 3 lc '{1}' title 'Within them'",
                          i + 1, colour::blue)}));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

}  // namespace orrery::app::lagrangian
