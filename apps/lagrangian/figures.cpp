#include "lagrangian/figures.hpp"

#include <fmt/format.h>

#include "lagrangian/published.hpp"

namespace orrery::app::lagrangian {
namespace {

// [times, columns]
Tensor first_run(const Curve& curve) { return select(curve.motion.states, 0, 0); }

}  // namespace

Figure losses_figure(std::span<const Losses> networks) {
  Figure figure{.name = "losses", .width = 1000, .height = 520};
  figure.caption =
      "Losses while training. Under Adam, lines are on the training states and dots on the held-out ones; "
      "the loss is the absolute error, but the squared one for values of L and for the convex form. "
      "Levenberg-Marquardt goes on from there with the squared error. Except for the published networks, "
      "errors are relative to the labels' root mean square.";
  std::vector<std::string> series;
  std::vector<double> steps;
  std::vector<double> losses;
  // The plot of one list of losses, which goes into the table.
  const auto add = [&](const std::string& name, const Json& list) {
    const std::size_t first = losses.size();
    for (const Json& loss : list.items()) {
      series.push_back(name);
      losses.push_back(loss.number());
      steps.push_back(static_cast<double>(losses.size() - first));
    }
    return fmt::format("data every ::{}::{} using 'step':'loss' ", first, losses.size() - 1);
  };
  std::vector<std::string> adam;
  std::vector<std::string> least_squares;
  for (const auto& [contender, stages] : networks) {
    adam.push_back(add(contender.key + " training", stages["adam"]["training"]) + line_style(contender));
    adam.push_back(add(contender.key + " held out", stages["adam"]["held_out"]) +
                   fmt::format("with points pt 7 ps 0.35 lc '{}' notitle", contender.colour));
    if (stages["levenberg_marquardt"].items().empty()) continue;
    least_squares.push_back(add(contender.key + " least squares", stages["levenberg_marquardt"]) +
                            line_style(contender));
  }
  figure.data.add("step", steps).add("loss", losses).add_text("series", series);
  figure.script = fmt::format(R"({}{}set multiplot layout 1,2 margins 0.1,0.97,0.24,0.91 spacing 0.1
set title 'Adam'
set xlabel 'Epoch'
set ylabel 'Loss'
{}unset key
unset ylabel
set title 'Levenberg-Marquardt'
set xlabel 'Iteration'
{}unset multiplot
)",
                              logarithmic, legend_below, plot(adam), plot(least_squares));
  return figure;
}

Figure energy_figure(const System& system, const Trial& trial, std::span<const Curve> curves) {
  Figure figure{.name = "energy_error", .width = 1000, .height = 560};
  const bool is_pendulum = system.experiment == Experiment::pendulum;
  figure.caption =
      is_pendulum
          ? fmt::format(
                "The change in the true energy along each model's own motion, over the potential "
                "energy with both rods upright: the mean size over those of the {} runs that "
                "have not broken down. The grey lines are Cranmer et al.'s figures for 100 s.",
                trial.starts.rows())
          : "The change in the true energy along the model's own motion, over the energy at the start.";
  figure.data.add("t", trial.times());
  std::vector<std::string> lines;
  for (const auto& [contender, motion] : curves) {
    const Tensor errors = abs(energy_errors(system, motion));
    figure.data.add(contender.key,
                    (sum(where(isnan(errors), 0, errors), 0) / sum(!isnan(errors), 0)).to_vector());
    lines.push_back(fmt::format("data every ::1 using 't':'{}' {}", contender.key, line_style(contender)));
  }
  if (is_pendulum) {
    lines.push_back(fmt::format("{} lc '#777777' title 'Published LNN'", published::drift));
    lines.push_back(
        fmt::format("{} lc '#777777' dt 2 title 'Published baseline'", published::baseline_drift));
  }
  figure.script =
      fmt::format("{}set key outside right top\nset xlabel 'Time{}'\nset ylabel 'Relative energy error'\n{}",
                  logarithmic, is_pendulum ? " (s)" : " (dimensionless)", plot(lines));
  return figure;
}

Figure trajectory_figure(const System& system, const Trial& trial, std::span<const Curve> curves) {
  const bool is_pendulum = system.experiment == Experiment::pendulum;
  Figure figure{.name = "trajectory", .width = 1000, .height = is_pendulum ? 720 : 440};
  figure.caption =
      is_pendulum
          ? "Free runs from the study's start, with both rods level and at rest. The motion is chaotic, so "
            "every model parts from the truth in the end, and a better one does so later."
          : "Free runs of a particle that starts at nine tenths of the speed of light, against a field g = "
            "20.";
  const Names labels =
      is_pendulum ? Names{"Angle 1 (rad)", "Angle 2 (rad)", "Velocity 1 (rad/s)", "Velocity 2 (rad/s)"}
                  : Names{"Position (dimensionless)", "Velocity / c"};
  figure.data.add("t", trial.times());
  figure.script = fmt::format(
      "{}set xlabel 'Time{}'\nset multiplot layout {},2 margins 0.08,0.98,{},0.97 spacing 0.1,0.12\n",
      legend_below, is_pendulum ? " (s)" : " (dimensionless)", trial.coordinates(),
      is_pendulum ? 0.17 : 0.24);
  const Names columns = state_columns(trial.coordinates(), {});
  for (Index index = 0; index < std::ssize(columns); ++index) {
    std::vector<std::string> lines;
    for (const Curve& curve : curves) {
      const std::string column = fmt::format("{}_{}", curve.contender.key, columns[index]);
      figure.data.add(column, select(first_run(curve), 1, index).to_vector());
      lines.push_back(fmt::format("data using 't':'{}' {}", column, line_style(curve.contender)));
    }
    // A model that runs away must not flatten the others.
    const Tensor truth = select(first_run(curves.front()), 1, index);
    const Tensor margin = 0.2 * (max(truth) - min(truth));
    figure.script += fmt::format("set ylabel '{}'\nset yrange [{:.4g}:{:.4g}]\n{}unset key\n", labels[index],
                                 (min(truth) - margin).item(), (max(truth) + margin).item(), plot(lines));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

Figure pendulum_animation(const System& system, const Trial& trial, std::span<const Curve> curves) {
  constexpr Index samples_per_frame = 4;
  Figure figure{.name = "pendulums", .width = 1000, .height = 250};
  figure.frame_seconds = samples_per_frame * trial.duration / static_cast<double>(trial.samples);
  figure.caption = "The same runs in real time, with the truth in grey behind each.";

  // Three rows for each frame: the pivot and the two masses.
  const auto per_frame = [](const Tensor& x) { return slice(x, 0, 0, to_end, samples_per_frame); };
  const Tensor times = per_frame(tensor(trial.times()));
  figure.data.add("t", broadcast_to(expand_dims(times, 1), {times.size(), 3}).to_vector());
  const Tensor lengths = tensor({system.pendulum.length1, system.pendulum.length2});
  const double cell = 2.1 * sum(lengths).item();
  std::vector<std::string> lines;
  double centre = 0;
  for (const Curve& curve : curves) {
    const Contender& contender = curve.contender;
    const Tensor angles = per_frame(slice(first_run(curve), 1, 0, 2));
    figure.data.add(contender.key + "_x", pad(cumsum(lengths * sin(angles), 1), 1, 1, 0).to_vector());
    figure.data.add(contender.key + "_y", pad(cumsum(-lengths * cos(angles), 1), 1, 1, 0).to_vector());
    for (const Contender& shown : {curves.front().contender, contender})
      lines.push_back(
          fmt::format("data every ::3*frame::3*frame+2 using (column('{0}_x') + {1:g}):'{0}_y' with "
                      "linespoints lw 3 pt 7 ps 1.6 lc '{2}'",
                      shown.key, centre, shown.colour));
    figure.script += fmt::format("set label {} at first {:g}, screen 0.94 center\n",
                                 gnuplot_text(contender.title), centre);
    centre += cell;
  }
  figure.script += fmt::format(R"(unset key
unset border
unset tics
set margins 0, 0, 0, 0
set size ratio -1
set xrange [{0:g}:{1:g}]
set yrange [{0:g}:{2:g}]
do for [frame = 0:{3}] {{
set label 100 sprintf('%.1f s', frame * {4:g}) at screen 0.01, 0.06
{5}}}
)",
                               -cell / 2, centre - cell / 2, cell / 2, times.size() - 1, figure.frame_seconds,
                               plot(lines));
  return figure;
}

Figure wave_figure(const Trial& trial, std::span<const Curve> curves) {
  Figure figure{.name = "wave", .width = 1000, .height = 620};
  figure.caption = "A Gaussian pulse splits in two, and the halves go round the ring.";
  const Index sites = trial.coordinates();
  figure.data.add("x", (wave.spacing * arange(sites)).to_vector());
  figure.script = fmt::format(
      "{}set yrange [-0.1:1.1]\nset xlabel 'Position (dimensionless)'\nset ylabel 'Displacement'\n"
      "set multiplot layout 2,2 margins 0.08,0.98,0.16,0.93 spacing 0.1,0.18\n",
      legend_below);
  for (const Index sample : {Index{0}, trial.samples / 30, trial.samples / 2, trial.samples}) {
    std::vector<std::string> lines;
    for (const Curve& curve : curves) {
      const std::string column = fmt::format("{}_{}", curve.contender.key, sample);
      figure.data.add(column, slice(select(first_run(curve), 0, sample), 0, 0, sites).to_vector());
      lines.push_back(fmt::format("data using 'x':'{}' {}", column, line_style(curve.contender)));
    }
    figure.script += fmt::format("set title 't = {:g}'\n{}unset key\n", trial.times()[sample], plot(lines));
  }
  figure.script += "unset multiplot\n";
  return figure;
}

}  // namespace orrery::app::lagrangian
