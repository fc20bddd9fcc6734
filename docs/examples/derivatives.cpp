#include <iostream>

#include <orrery/core.hpp>

using namespace orrery;

struct Spring {
  Tensor stiffness;
  Tensor rest_length;

  void fields(auto& visit) {
    visit("stiffness", stiffness);
    visit("rest_length", rest_length);
  }
};

Tensor energy(const Spring& spring, const Tensor& end) {
  return 0.5 * spring.stiffness * square(norm(end, -1) - spring.rest_length);
}

int main() {
  const Spring spring{scalar(2.0), scalar(4.0)};
  const Tensor end = tensor({3.0, 4.0});
  std::cout << grad(energy)(spring, end).stiffness << '\n';  // in the first argument, here a Spring
  std::cout << grad<1>(energy)(spring, end) << '\n';         // in the second
  std::cout << grad(grad(grad(sin)))(scalar(0.0)) << '\n';

  const Tensor ends = tensor({{5.0, 0.0}, {0.0, 8.0}});
  std::cout << row_hessian<1>(energy)(spring, ends) << '\n';  // one Hessian for each row
}
