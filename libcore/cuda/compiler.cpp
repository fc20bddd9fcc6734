#include "cuda/compiler.hpp"

#include <cstdlib>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include <fmt/core.h>
#include <tbb/parallel_for.h>

#include <orrery/core/cuda.hpp>
#include <orrery/core/io/file.hpp>

#include "cuda/device.hpp"
#include "graph/emit.hpp"

namespace orrery::cuda {
namespace {

namespace fs = std::filesystem;

// The headers in `kernels/`, and those that they share with the CPU, as one text.
constexpr std::string_view library =
#include "cuda/library.inc"
    ;

std::string prelude() {
  std::string text = "namespace orrery { enum class MapOp {";
  for (int op = 0; op < map_op_count; ++op) text += fmt::format(" {},", name_of(static_cast<MapOp>(op)));
  return fmt::format("{} }}; }}\n{}\n", text, library);
}

std::size_t hash_of(const std::string& text) { return std::hash<std::string>{}(text); }

// Empty if there is nowhere to keep it.
fs::path cache_folder() {
  if (const char* own = std::getenv("ORRERY_CUDA_CACHE")) return own;
  if (const char* caches = std::getenv("XDG_CACHE_HOME")) return fs::path(caches) / "orrery" / "cuda";
  const char* home = std::getenv("HOME");
  return home == nullptr ? fs::path() : fs::path(home) / ".cache" / "orrery" / "cuda";
}

// A file of the cache holds all that went into an image, then the image, then the image's hash, so neither a
// collision of names nor a damaged file can load the wrong code. A cache that cannot be used only costs time.
std::string image_for(const std::string& source) {
  const std::string recipe = fmt::format("// {}\n{}{}", driver().compiler(), source, '\0');
  const auto entry = [&](const std::string& image) {
    return fmt::format("{}{}{:016x}", recipe, image, hash_of(image));
  };
  const fs::path folder = cache_folder();
  if (folder.empty()) return driver().compile(source);
  const fs::path path = folder / fmt::format("{:016x}.kernels", hash_of(recipe));
  std::string image;
  try {
    const std::string kept = io::read_file(path);
    if (kept.size() > recipe.size() + 16)
      image = kept.substr(recipe.size(), kept.size() - recipe.size() - 16);
    if (!image.empty() && kept == entry(image)) return image;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
  image = driver().compile(source);
  try {
    fs::create_directories(folder);
    io::write_file(path, entry(image));
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
  }
  return image;
}

class LoadedKernels {
 public:
  std::vector<void*> find(std::span<const std::string> kernels) {
    // Each compilation has a fixed cost of a few kernels' worth. Several run on the host's threads.
    constexpr std::size_t batch = 48;
    const std::vector<std::string> wanted = missing(kernels);
    tbb::parallel_for(std::size_t{0}, wanted.size(), batch, [&](std::size_t first) {
      load(std::span(wanted).subspan(first, std::min(batch, wanted.size() - first)));
    });
    const std::scoped_lock lock(mutex_);
    std::vector<void*> found;
    for (const std::string& text : kernels) found.push_back(functions_.at(text));
    return found;
  }

 private:
  std::vector<std::string> missing(std::span<const std::string> kernels) {
    const std::scoped_lock lock(mutex_);
    std::unordered_set<std::string_view> seen;
    std::vector<std::string> texts;
    for (const std::string& text : kernels) {
      if (!functions_.contains(text) && seen.insert(text).second) texts.push_back(text);
    }
    return texts;
  }

  void load(std::span<const std::string> kernels) {
    std::string source = prelude();
    std::vector<std::string> names;
    for (const std::string& text : kernels) {
      names.push_back(fmt::format("orrery_{:016x}", hash_of(text)));
      // Unless it is told that one block a multiprocessor will do, ptxas spills registers to make room for
      // more.
      source += fmt::format(
          "#define KERNEL extern \"C\" __global__ void __launch_bounds__({}, 1) {}\n{}\n#undef KERNEL\n",
          block_threads, names.back(), text);
    }
    const std::vector<void*> functions = driver().load(image_for(source), names);
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < kernels.size(); ++i) functions_.emplace(kernels[i], functions[i]);
  }

  std::mutex mutex_;
  std::unordered_map<std::string, void*> functions_;
};

}  // namespace

std::vector<void*> functions_for(std::span<const std::string> kernels) {
  static LoadedKernels loaded;
  return loaded.find(kernels);
}

std::string_view type_name(Dtype dtype) {
  constexpr std::array<std::string_view, 5> names{"bool", "std::int32_t", "std::int64_t", "float", "double"};
  return names.at(static_cast<std::size_t>(dtype));
}

unsigned count_blocks(Index items, Index per_block) {
  const Index blocks = (items - 1) / per_block + 1;
  if (blocks >= Index{1} << 31)
    throw Error(fmt::format("a kernel of {} items is too large for the GPU", items));
  return static_cast<unsigned>(blocks);
}

Tensor Kernel::operator()(Index threads, const Tensors& inputs, const Shape& shape, Dtype dtype) const {
  require_valid_shape("cuda::Kernel", shape);
  Tensors buffers;
  for (const Tensor& x : inputs) {
    if (!x.body().storage) throw Error("cuda::Kernel: it cannot be used inside `compile` or a derivative");
    buffers.push_back(dense(to(x, Device::cuda)));
  }
  buffers.push_back(blank_on(Device::cuda, shape, dtype));
  if (threads <= 0) return buffers.back();

  Task task{.arguments = {static_cast<Word>(threads)}};
  std::string parameters;
  std::string arguments;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    parameters +=
        fmt::format(", {}{}* b{}", i < inputs.size() ? "const " : "", type_name(buffers[i].dtype()), i);
    arguments += fmt::format(", b{}", i);
    task.arguments.push_back(address_of(buffers[i]));
  }
  const std::string text = fmt::format(
      "{}\nKERNEL(std::int64_t threads{}) {{\n  const std::int64_t thread = std::int64_t(blockIdx.x) * {} + "
      "threadIdx.x;\n"
      "  if (thread < threads) run(thread{});\n}}",
      source, parameters, block_threads, arguments);
  task.work = Launch{functions_for({&text, 1})[0], count_blocks(threads, block_threads)};
  driver().launch({&task, 1});
  return buffers.back();
}

}  // namespace orrery::cuda
