#pragma once

#include <functional>
#include <span>
#include <vector>

#include <orrery/core/random_stream.hpp>
#include <orrery/core/shape.hpp>

// Bayesian inference for any problem. Samplers work in the unit cube, which a `Prior` maps to the parameters.
// Their results depend on the random stream that they are given, and not on the number of threads.
namespace orrery::inference {

using Point = std::span<const double>;

// An unnormalised density on the unit cube. Its integral is the evidence.
struct Target {
  int dimensions = 0;
  // Called from several threads at once. Minus infinity or NaN rules a point out.
  std::function<double(Point)> log_density;
  // The coordinates in which 1 joins 0.
  std::vector<int> periodic;
  // Leaps between modes that the problem is known to have. Each must be as likely to go from a to b as from b
  // to a.
  std::vector<std::function<void(std::span<double>, RandomStream&)>> jumps;
};

// A normalised density on the unit cube that can be drawn from, by several threads at once.
class Proposal {
 public:
  virtual ~Proposal() = default;
  virtual void draw(RandomStream& random, std::span<double> point) const = 0;
  virtual double log_density(Point point) const = 0;
};

struct Samples {
  int dimensions = 0;
  std::vector<double> points;       // Row by row.
  std::vector<double> log_density;  // The target's.

  static Samples blank(int dimensions, Index size) {
    return {dimensions, std::vector<double>(size * dimensions), std::vector<double>(size)};
  }

  Index size() const { return std::ssize(log_density); }
  Point operator[](Index row) const { return Point(points).subspan(row * dimensions, dimensions); }
  std::span<double> operator[](Index row) { return std::span(points).subspan(row * dimensions, dimensions); }

  void add(Point point, double log_density_there) {
    points.insert(points.end(), point.begin(), point.end());
    log_density.push_back(log_density_there);
  }

  void add(const Samples& more) {
    for (Index row = 0; row < more.size(); ++row) add(more[row], more.log_density[row]);
  }

  Samples take(std::span<const Index> rows) const {
    Samples taken{dimensions};
    for (const Index row : rows) taken.add((*this)[row], log_density[row]);
    return taken;
  }

  std::vector<double> coordinate(int which) const {
    std::vector<double> values(size());
    for (Index row = 0; row < size(); ++row) values[row] = (*this)[row][which];
    return values;
  }
};

}  // namespace orrery::inference
