#include "circumbinary/published.hpp"

#include <initializer_list>

#include "circumbinary/scores.hpp"

namespace orrery::app::circumbinary {
namespace {

struct PublishedScore {
  const char* envelope;
  double accuracy, precision, recall;
};

Json with_published(Json scores, std::initializer_list<PublishedScore> published) {
  for (const auto& [envelope, accuracy, precision, recall] : published) {
    const Json theirs{{"accuracy", accuracy}, {"precision", precision}, {"recall", recall}};
    scores = scores.with({{envelope, scores[envelope].with({{contender::published.key, theirs}})}});
  }
  return scores;
}

}  // namespace

Json with_published_general_scores(const Json& scores) {
  return with_published(scores, {{"0.33", 0.965, 0.949, 0.988},
                                 {"0.2", 0.943, 0.921, 0.981},
                                 {"0.1", 0.889, 0.863, 0.966},
                                 {"0.05", 0.851, 0.829, 0.976},
                                 {"0.02", 0.850, 0.829, 0.983},
                                 {"0.01", 0.859, 0.839, 0.985}});
}

Json with_published_slice_scores(const Json& scores) {
  return with_published(scores, {{"0.33", 0.977, 0.979, 0.975},
                                 {"0.2", 0.963, 0.966, 0.960},
                                 {"0.1", 0.929, 0.938, 0.924},
                                 {"0.05", 0.922, 0.926, 0.933},
                                 {"0.02", 0.934, 0.943, 0.932},
                                 {"0.01", 0.932, 0.942, 0.928}});
}

}  // namespace orrery::app::circumbinary
