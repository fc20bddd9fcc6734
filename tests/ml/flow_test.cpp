#include <cmath>

#include <orrery/ml.hpp>
#include <orrery/ml/flows/flow.hpp>
#include <orrery/ml/model_file.hpp>

#include "check.hpp"
#include "scratch.hpp"

using namespace orrery;
using namespace orrery::flows;

namespace {

// Far from the identity that a new flow starts near.
Flow shaken(Flow flow, double by = 0.25) {
  Index count = 0;
  return map_tensors(std::move(flow), [&](const Tensor& x) {
    return is_floating(x.dtype()) ? x + by * random::normal(Key(++count), x.shape(), x.dtype()) : x;
  });
}

std::vector<FlowOptions> every_kind() {
  std::vector<FlowOptions> kinds;
  for (const bool autoregressive : {false, true}) {
    for (const Warp::Kind kind : {Warp::Kind::spline, Warp::Kind::affine, Warp::Kind::both}) {
      kinds.push_back({.context = 2,
                       .embedding = autoregressive ? 3 : 0,
                       .transforms = 2,
                       .autoregressive = autoregressive,
                       .warp = {.kind = kind, .bins = 5, .bound = 3},
                       .network = {.hidden = 6, .blocks = 1, .dtype = float64},
                       .whiten = kind == Warp::Kind::both,
                       .tails = {.share = kind == Warp::Kind::both ? 0.2 : 0}});
    }
  }
  return kinds;
}

// One bin of height 1 from the origin, with mean slope s and end slopes d0 and d1.
Spline one_bin(const Tensor& s, const Tensor& d0, const Tensor& d1) {
  const Tensor start = zeros_like(s);
  return {stack({start, 1 / s}, -1), stack({start, start + 1}, -1), stack({d0, d1}, -1), 1e6};
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_spline_meets_its_tails_at_the_bounds) {
  const Tensor raw = random::normal(Key(0), {2, 23});
  for (const auto map : {&Spline::forward, &Spline::inverse}) {
    const auto apply = [&](const Tensor& numbers, const Tensor& x) {
      return (Spline::with_tails(numbers, 3).*map)(x);
    };
    const auto total = [&](const Tensor& numbers, const Tensor& x) { return sum(ravel(apply(numbers, x))); };
    const Tensor ends = tensor({-3.0, 3.0});
    for (const Mapped& at_ends : {apply(raw, ends), compile(apply)(raw, ends)}) {
      BOOST_TEST(close(at_ends.value, ends, {.absolute = 1e-15}));
      BOOST_TEST(close(at_ends.log_det, 0, {.absolute = 1e-14}));
    }
    // The ends belong to the first and last bins, so they curve as those do.
    const auto curvature = [&](const Tensor& x) {
      return grad([&](const Tensor& t) { return sum(apply(raw, t).log_det); })(x);
    };
    BOOST_TEST(close(curvature(ends), curvature(ends * (1 - 1e-10)), {.relative = 1e-6}));

    for (const Tensor& outside : {tensor({3.01, 1e30}), tensor({-1e30, -3.01})}) {
      BOOST_TEST(close(apply(raw, outside).value, outside));
      for (const auto& [in_raw, in_x] :
           {grad<0, 1>(total)(raw, outside), compile(grad<0, 1>(total))(raw, outside)}) {
        BOOST_TEST(close(in_raw, 0));
        BOOST_TEST(close(in_x, 1));
      }
      BOOST_TEST(
          jvp([&](const Tensor& numbers) { return total(numbers, outside); }, raw, raw).second.item() == 0);
    }
    BOOST_TEST(check_derivatives(apply, std::tuple(raw, tensor({-1.1, 0.7})), {.order = 2}));
  }
}

BOOST_AUTO_TEST_CASE(the_spline_inverse_is_stable_in_float32) {
  const auto position = [](const Tensor& z, const Tensor& s, const Tensor& d0, const Tensor& d1) {
    return one_bin(s, d0, d1).inverse(z).value * s;
  };
  BOOST_TEST(close(position(scalar(0.5), scalar(1.0), scalar(2.0), scalar(0.5)), 1.0 / 3, {1e-15}));
  BOOST_TEST(close(position(scalar(1.0F), scalar(0.01F), scalar(100.0F), scalar(0.001F)), 1, {2e-7}));

  constexpr Index trials = 200'000;
  const auto slope = [](int seed) {
    return exp(random::uniform(Key(seed), {trials}, std::log(1e-3), std::log(100), float32));
  };
  const Tensors narrow{minimum(random::uniform(Key(0), {trials}, 0, 2, float32), 1), slope(1), slope(2),
                       slope(3)};
  const Tensors wide = map_tensors(narrow, [](const Tensor& x) { return astype(x, float64); });
  const Tensor t = compile(position)(narrow[0], narrow[1], narrow[2], narrow[3]);
  BOOST_TEST(close(t, 0.5, {.absolute = 0.5 + 2e-7}));
  // Where the spline is nearly flat, rounding z alone moves t a long way, so errors count in proportion to
  // the slope.
  const Mapped exact = one_bin(wide[1], wide[2], wide[3]).inverse(wide[0]);
  const Tensor steepness = minimum(exp(-exact.log_det) / wide[1], 1);
  BOOST_TEST(close((t - exact.value * wide[1]) * steepness, 0, {.absolute = 5e-7}));
}

BOOST_AUTO_TEST_CASE(every_flow_inverts_and_knows_its_jacobian) {
  const std::vector<Support> supports{Support::periodic(0, 6), Support::real(5, 2), Support::bounded(-1, 3),
                                      Support::periodic(-1, 1), Support::real()};
  const Tensor context = random::normal(Key(1), {20, 2});
  for (const FlowOptions& options : every_kind()) {
    // Shaken as hard, a whitening would throw draws so near a bound that float64 could not tell how near.
    const Flow flow = shaken(Flow(supports, Key(0), options), options.whiten ? 0.1 : 0.25);
    const auto [x, log_prob] = flow.sample_with_log_prob(Key(2), 20, context);
    BOOST_TEST(close(flow.log_prob(x, context), log_prob, {.absolute = 1e-7}));
    const Mapped noise = flow.to_noise(x, context);
    BOOST_TEST(close(flow.from_noise(noise.value, context).value, x, {.absolute = 1e-10}));
    const Tensor slopes = row_jacobian([&](const Tensor& at) { return flow.to_noise(at, context).value; })(x);
    BOOST_TEST(close(slogdet(slopes).log_abs, noise.log_det, {.absolute = 1e-8}));

    const Tensor shared = slice(context, 0, 0, 1);
    BOOST_TEST(close(flow.sample(Key(2), 20, shared), flow.sample(Key(2), 20, broadcast_to(shared, {20, 2})),
                     {.absolute = 1e-10}));
  }
}

BOOST_AUTO_TEST_CASE(densities_integrate_to_one_and_respect_their_supports) {
  constexpr Index points = 300;
  const Tensor middles = 2 * (arange(points) + 0.5) / points - 1;
  const Tensor context = tensor({{0.3, -1.0}});
  // The points crowd towards the bounds, and reach far out on the real line.
  const auto bounded =
      jvp([](const Tensor& u) { return 2 + sigmoid(20 * u); }, middles, full({points}, 2.0 / points));
  for (const Support& second : {Support::real(1, 0.25), Support::periodic(-3, 5)}) {
    const auto spread = [&](const Tensor& u) {
      return second.kind == Support::Kind::real ? 1 + sinh(5 * u) / 4 : 4 * u;
    };
    const auto other = jvp(spread, middles, full({points}, 2.0 / points));
    const auto as_rows = [](const Tensor& x) { return broadcast_to(expand_dims(x, 1), {points, points}); };
    const Tensor grid = reshape(stack({as_rows(bounded.first), transpose(as_rows(other.first))}, 2), {-1, 2});
    const Tensor areas = flatten(as_rows(bounded.second) * other.second);
    for (const FlowOptions& options : every_kind()) {
      const Flow flow = shaken(Flow({Support::bounded(2, 3), second}, Key(0), options), 0.1);
      const auto log_prob = [&](const Tensor& x) { return flow.log_prob(x, context); };
      BOOST_TEST(close(vecdot(exp(compile(log_prob)(grid)), areas), 1, {.absolute = 1e-3}));
      BOOST_TEST(close(isfinite(log_prob(tensor({{1.9, 1.0}, {2.0, 1.0}, {3.0, 1.0}, {3.001, 1.0}}))),
                       tensor({false, true, true, false})));
      if (second.kind != Support::Kind::periodic) continue;
      BOOST_TEST(close(log_prob(tensor({{2.5, -3.0}, {2.5, 1.0}})),
                       log_prob(tensor({{2.5, 5 - 1e-9}, {2.5, 17.0}})), {.absolute = 1e-7}));
    }
  }
}

BOOST_AUTO_TEST_CASE(draws_follow_the_density_of_heavier_tails) {
  const Flow flow(
      {Support::real(), Support::real()}, Key(0),
      {.transforms = 1, .warp = {.kind = Warp::Kind::affine}, .tails = {.share = 0.3, .width = 3}});
  const Tensor noise = flow.to_noise(flow.sample(Key(1), 40000)).value;
  BOOST_TEST(close(mean(square(noise)), 0.7 + 0.3 * 9, {.relative = 0.04}));
}

BOOST_AUTO_TEST_CASE(values_gradients_and_running_statistics_match_nflows) {
  const auto table = io::load_safetensors(ORRERY_TESTS "/ml/fixtures/nflows.safetensors").tensors;
  Flow flow(std::vector(5, Support::real()), Key(0),
            {.context = 3,
             .transforms = 2,
             .warp = {.bins = 4, .bound = 2},
             .network = {.hidden = 6, .batch_norm = true, .activation = nn::elu, .dtype = float64}});
  for_each_tensor(flow, [&](Tensor& x, const TreePath& path) { x = table.at("weights." + to_string(path)); });
  const Tensor& x = table.at("x");
  const Tensor& context = table.at("context");
  const auto step = [&](Flow model) {
    const Tensor loss = model.loss(x, context, Key(0));
    return std::pair(loss, model);
  };
  const auto [results, gradient] = compile(value_and_grad(step))(flow);
  const auto& [loss, trained] = results;
  BOOST_TEST(close(loss, table.at("loss"), {1e-12}));
  const auto compare = [&](const Flow& tree, bool statistics) {
    for_each_tensor(tree, [&](const Tensor& ours, const TreePath& path) {
      if (!is_floating(ours.dtype()) || path.name.starts_with("running") != statistics) return;
      BOOST_TEST_INFO(to_string(path));
      BOOST_TEST(close(ours, table.at("after." + to_string(path)), {1e-9, 1e-12}));
    });
  };
  compare(gradient, false);
  compare(trained, true);
  BOOST_TEST(close(trained.log_prob(x, context), table.at("log_prob"), {1e-12}));
  BOOST_TEST(close(trained.from_noise(x, context).value, table.at("from_noise"), {1e-10}));
}

BOOST_AUTO_TEST_CASE(the_parameter_count_scales_to_green_and_gairs) {
  const auto count = [](Index transforms, Index blocks) {
    Flow flow(std::vector(15, Support::real()), Key(0),
              {.context = 400,
               .transforms = transforms,
               .network = {.hidden = 512, .blocks = blocks, .batch_norm = true}});
    return count_parameters(flow);
  };
  const Index two_steps = count(3, 0) - count(1, 0);
  BOOST_TEST(count(1, 0) + 7 * two_steps + 15 * 10 * (count(1, 1) - count(1, 0)) == 114'374'951);
}

BOOST_FIXTURE_TEST_CASE(fit_learns_an_angle_across_its_seam_and_keeps_batch_statistics, Scratch) {
  // The angle is the context, give or take 0.3: its entropy is that of a normal.
  const Tensor centre = random::uniform(Key(0), {4097, 1}, -M_PI, M_PI);
  const Dataset data{{"x", centre + 0.3 * random::normal(Key(1), centre.shape())},
                     {"context", concatenate({sin(centre), cos(centre)}, 1)}};
  const auto make = [] {
    return Flow({Support::periodic(-M_PI, M_PI)}, Key(0),
                {.context = 2, .network = {.hidden = 32, .batch_norm = true}});
  };
  Flow flow = make();
  const auto loss = [](Flow& model, const Batch& batch) {
    return model.loss(batch["x"], batch["context"], batch.key);
  };
  // Each epoch ends with a batch of one row, whose gradient would throw the weights about unless clipped.
  const History history = fit(flow, loss, data, AdamW{.rate = one_cycle(0.01)},
                              {.epochs = 40, .batch = 256, .validation = data, .clip_norm = 1});
  const double entropy = std::log(0.3 * std::sqrt(2 * M_PI * M_E));
  BOOST_TEST(close(-mean(flow.log_prob(data["x"], data["context"])), entropy, {.absolute = 0.05}));
  BOOST_TEST(close(scalar(history.validation_loss[history.best_epoch]), entropy, {.absolute = 0.05}));

  save_weights(path("flow.safetensors"), flow);
  Flow loaded = make();
  load_weights(path("flow.safetensors"), loaded);
  const Tensor draws = loaded.sample(Key(5), 4000, tensor({{0.0, -1.0}}));
  BOOST_TEST(close(mean(draws > 0), 0.5, {.absolute = 0.1}));
  BOOST_TEST(close(mean(cos(draws)), -std::exp(-0.045), {.absolute = 0.02}));
}

BOOST_AUTO_TEST_CASE(mistakes_with_a_flow_are_named) {
  const Flow flow({Support::real()}, Key(0), {.context = 2});
  CHECK_THROWS_WITH(flow.log_prob(zeros({4, 3}), zeros({4, 2})), "it takes [rows, 1]");
  CHECK_THROWS_WITH(flow.log_prob(zeros({4, 1}), zeros({2})), "it was given [4, 1] and [2]");
  CHECK_THROWS_WITH(flow.sample(Key(0), 4), "a context [rows, 2], but was given none");
  CHECK_THROWS_WITH(Support::bounded(1, 1), "the width positive");
}
