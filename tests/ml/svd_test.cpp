#include <orrery/core.hpp>
#include <orrery/ml/svd.hpp>

#include "check.hpp"

using namespace orrery;

namespace {

Tensor orthonormal(Index rows, Index columns, const Key& key) {
  const Tensor x = random::normal(key, {rows, columns});
  return transpose(solve_triangular(cholesky(matmul(transpose(x), x)), transpose(x), Triangle::lower));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_known_spectrum_and_its_vectors_are_found_from_blocks) {
  const Tensor values = pow(0.6, astype(arange(40), float64));
  const Tensor right = orthonormal(70, 40, Key(0));
  const Tensor matrix = matmul(orthonormal(250, 40, Key(1)) * values, transpose(right));
  for (const Dtype dtype : {float32, float64}) {
    const auto block = [&](Index i) { return astype(slice(matrix, 0, 100 * i, 100 * (i + 1)), dtype); };
    const SingularVectors found = randomised_svd(block, 3, 8, Key(2));
    BOOST_TEST(close(found.values, slice(values, 0, 0, 8), {.relative = 1e-4}));
    BOOST_TEST(close(abs(matmul(transpose(slice(right, 1, 0, 8)), astype(found.vectors, float64))), eye(8),
                     {.absolute = 1e-3}));
    CHECK_THROWS_WITH(randomised_svd(block, 3, 71, Key(2)), "singular vectors is 71");
  }
}
