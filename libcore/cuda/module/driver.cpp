// The `Driver` on the CUDA driver API, NVRTC and cuBLAS.

#include "cuda/driver.hpp"

#include <mutex>

#include "cuda/module/check.hpp"
#include "cuda/module/memory.hpp"

namespace orrery::cuda {
namespace {

// One of the devices that CUDA_VISIBLE_DEVICES allows, and its primary context, which cuBLAS uses too.
class Context {
 public:
  explicit Context(int local_rank) {
    // An older driver would first fail inside cuBLAS, with no word of why.
    int version = 0;
    ORRERY_CALL(cuDriverGetVersion, &version);
    if (version / 1000 < CUDA_VERSION / 1000) {
      throw Error("the NVIDIA driver is for CUDA " + std::to_string(version / 1000) + ", but " +
                  std::to_string(CUDA_VERSION / 1000) + " is needed");
    }
    ORRERY_CALL(cuInit, 0);
    int devices = 0;
    ORRERY_CALL(cuDeviceGetCount, &devices);
    ORRERY_CALL(cuDeviceGet, &device_, devices > 0 ? local_rank % devices : 0);
    ORRERY_CALL(cuDevicePrimaryCtxRetain, &context_, device_);
    ORRERY_CALL(cuCtxSetCurrent, context_);
  }

  // One thread at a time, since graphs are not thread-safe and a list of tasks must be queued whole.
  [[nodiscard]] std::unique_lock<std::mutex> enter() {
    std::unique_lock lock(mutex_);
    ORRERY_CALL(cuCtxSetCurrent, context_);
    return lock;
  }

  [[nodiscard]] std::unique_lock<std::mutex> enter_to_clean_up() noexcept {
    std::unique_lock lock(mutex_);
    ORRERY_CLEAN_UP(cuCtxSetCurrent, context_);
    return lock;
  }

  std::string architecture() const {
    int major = 0;
    int minor = 0;
    ORRERY_CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
    ORRERY_CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
    return "sm_" + std::to_string(10 * major + minor);
  }

  std::string description() const {
    std::array<char, 256> name{};
    std::size_t bytes = 0;
    ORRERY_CALL(cuDeviceGetName, name.data(), static_cast<int>(name.size()), device_);
    ORRERY_CALL(cuDeviceTotalMem, &bytes, device_);
    return name.data() + (", " + architecture()) + ", " + std::to_string(bytes >> 30) + " GiB";
  }

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  std::mutex mutex_;
};

CUstream new_stream() {
  CUstream stream = nullptr;
  ORRERY_CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
  return stream;
}

// NOLINTNEXTLINE(performance-no-int-to-ptr)
void* as_pointer(Word address) { return reinterpret_cast<void*>(address); }

class Blas {
 public:
  explicit Blas(Pool& pool) {
    ORRERY_CALL(cublasCreate, &handle_);
    for (Word& workspace : workspaces_) workspace = pool.allocate(workspace_bytes);
  }

  void multiply(const Product& product, std::span<const Word> matrices, CUstream stream) {
    // Setting the stream resets the workspace. Without one of ours, cuBLAS would allocate inside each graph.
    ORRERY_CALL(cublasSetStream, handle_, stream);
    ORRERY_CALL(cublasSetWorkspace, handle_, as_pointer(workspaces_.at(product.workspace)), workspace_bytes);

    const bool doubles = product.arithmetic == Product::Arithmetic::float64;
    const cudaDataType type = doubles ? CUDA_R_64F : CUDA_R_32F;
    const cublasComputeType_t compute = doubles ? CUBLAS_COMPUTE_64F
                                        : product.arithmetic == Product::Arithmetic::tf32
                                            ? CUBLAS_COMPUTE_32F_FAST_TF32
                                            : CUBLAS_COMPUTE_32F;
    static constexpr std::array<double, 2> wide{1, 0};
    static constexpr std::array<float, 2> narrow{1, 0};
    const void* alpha = doubles ? static_cast<const void*>(&wide[0]) : &narrow[0];
    const void* beta = doubles ? static_cast<const void*>(&wide[1]) : &narrow[1];
    const auto op = [](const Product::Factor& factor) {
      return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    const auto& [m, n, k, batch, a, b, arithmetic, workspace] = product;
    if (batch == 1) {
      ORRERY_CALL(cublasGemmEx, handle_, op(a), op(b), m, n, k, alpha, as_pointer(matrices[0]), type,
                  a.leading, as_pointer(matrices[1]), type, b.leading, beta, as_pointer(matrices[2]), type, m,
                  compute, CUBLAS_GEMM_DEFAULT);
    } else {
      ORRERY_CALL(cublasGemmStridedBatchedEx, handle_, op(a), op(b), m, n, k, alpha, as_pointer(matrices[0]),
                  type, a.leading, a.batch_stride, as_pointer(matrices[1]), type, b.leading, b.batch_stride,
                  beta, as_pointer(matrices[2]), type, m, Index{m} * n, batch, compute, CUBLAS_GEMM_DEFAULT);
    }
  }

 private:
  // What cuBLAS recommends for Hopper. It must start on 256 bytes, as every allocation does.
  static constexpr Index workspace_bytes = Index{32} << 20;

  cublasHandle_t handle_ = nullptr;
  std::array<Word, product_workspaces> workspaces_{};
};

// Work that is sent to the stream meanwhile becomes nodes of a graph.
class Capture {
 public:
  // Relaxed, so that neither cuBLAS nor another thread can spoil the capture by loading or allocating.
  explicit Capture(CUstream stream) : stream_(stream) {
    ORRERY_CALL(cuStreamBeginCapture, stream_, CU_STREAM_CAPTURE_MODE_RELAXED);
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    if (!ended_) ORRERY_CLEAN_UP(cuStreamEndCapture, stream_, &graph_);
    if (graph_ != nullptr) ORRERY_CLEAN_UP(cuGraphDestroy, graph_);
  }

  // The next work waits for these nodes alone, rather than for the work before it.
  void continue_from(std::vector<CUgraphNode> nodes) {
    ORRERY_CALL(cuStreamUpdateCaptureDependencies, stream_, nodes.empty() ? nullptr : nodes.data(), nullptr,
                nodes.size(), CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  }

  // The edges' data could only weaken a dependency, so it is dropped. Not asking for it can be an error.
  std::vector<CUgraphNode> latest_nodes() const {
    CUstreamCaptureStatus status{};
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    std::size_t count = 0;
    ORRERY_CALL(cuStreamGetCaptureInfo, stream_, &status, nullptr, nullptr, &nodes, &edges, &count);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE) throw Error("the capture of a CUDA graph was interrupted");
    return {nodes, nodes + count};
  }

  CUgraphExec finish() {
    ended_ = true;
    ORRERY_CALL(cuStreamEndCapture, stream_, &graph_);
    CUgraphExec executable = nullptr;
    ORRERY_CALL(cuGraphInstantiate, &executable, graph_, 0);
    return executable;
  }

 private:
  CUstream stream_;
  CUgraph graph_ = nullptr;
  bool ended_ = false;
};

class ExecutableGraph final : public RecordedTasks {
 public:
  ExecutableGraph(Context& context, CUstream stream, CUgraphExec graph)
      : context_(context), stream_(stream), graph_(graph) {}

  // A graph that is still running is freed when it ends.
  ~ExecutableGraph() override {
    const auto lock = context_.enter_to_clean_up();
    ORRERY_CLEAN_UP(cuGraphExecDestroy, graph_);
  }

  void replay() override {
    const auto lock = context_.enter();
    ORRERY_CALL(cuGraphLaunch, graph_, stream_);
  }

 private:
  Context& context_;
  CUstream stream_;
  CUgraphExec graph_;
};

// It lasts as long as the process, and so do its streams, kernels and pinned memory.
class NvidiaDriver final : public Driver {
 public:
  explicit NvidiaDriver(int local_rank) : context_(local_rank) {}

  std::string description() const override { return description_; }

  Word allocate(Index bytes) override {
    const auto lock = context_.enter();
    return pool_.allocate(bytes);
  }

  void release(Word address, Index bytes) noexcept override {
    const auto lock = context_.enter_to_clean_up();
    pool_.release(address, bytes);
  }

  Word pool_generation() override {
    const auto lock = context_.enter();
    return pool_.generation();
  }

  void upload(Word destination, const std::byte* source, Index bytes) override {
    const auto lock = context_.enter();
    staging_.upload(destination, source, bytes);
  }

  void download(std::byte* destination, Word source, Index bytes) override {
    const auto lock = context_.enter();
    ORRERY_CALL(cuMemcpyDtoHAsync, destination, source, bytes, stream_);
    ORRERY_CALL(cuStreamSynchronize, stream_);
  }

  void synchronise() override {
    const auto lock = context_.enter();
    ORRERY_CALL(cuStreamSynchronize, stream_);
  }

  std::string compiler() const override {
    int major = 0;
    int minor = 0;
    ORRERY_CALL(nvrtcVersion, &major, &minor);
    std::string text = "NVRTC " + std::to_string(major) + "." + std::to_string(minor);
    for (const char* option : options()) (text += " ") += option;
    return text;
  }

  std::string compile(const std::string& source) const override {
    nvrtcProgram program = nullptr;
    ORRERY_CALL(nvrtcCreateProgram, &program, source.c_str(), "orrery.cu", 0, nullptr, nullptr);
    const auto chosen = options();
    const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(chosen.size()), chosen.data());
    const bool worked = status == NVRTC_SUCCESS;
    std::size_t size = 0;
    check(worked ? nvrtcGetCUBINSize(program, &size) : nvrtcGetProgramLogSize(program, &size), "NVRTC");
    std::string output(size, '\0');
    check(worked ? nvrtcGetCUBIN(program, output.data()) : nvrtcGetProgramLog(program, output.data()),
          "NVRTC");
    ORRERY_CALL(nvrtcDestroyProgram, &program);
    if (!worked)
      throw Error(std::string("a CUDA kernel did not compile: ") + nvrtcGetErrorString(status) + "\n" +
                  output);
    return output;
  }

  std::vector<void*> load(const std::string& image, std::span<const std::string> kernels) override {
    const auto lock = context_.enter();
    CUmodule module = nullptr;
    ORRERY_CALL(cuModuleLoadData, &module, image.data());
    std::vector<void*> functions;
    for (const std::string& name : kernels) {
      CUfunction function = nullptr;
      ORRERY_CALL(cuModuleGetFunction, &function, module, name.c_str());
      functions.push_back(function);
    }
    return functions;
  }

  void launch(std::span<const Task> tasks) override {
    const auto lock = context_.enter();
    for (const Task& task : tasks) send(task, stream_);
  }

  std::unique_ptr<RecordedTasks> record(std::span<const Task> tasks) override {
    const auto lock = context_.enter();
    Capture capture(capture_stream_);
    // By task. A product may be several nodes.
    std::vector<std::vector<CUgraphNode>> last_nodes;
    for (const Task& task : tasks) {
      std::set<CUgraphNode> before;
      for (const int earlier : task.after)
        before.insert(last_nodes[earlier].begin(), last_nodes[earlier].end());
      capture.continue_from({before.begin(), before.end()});
      send(task, capture_stream_);
      last_nodes.push_back(capture.latest_nodes());
    }
    return std::make_unique<ExecutableGraph>(context_, stream_, capture.finish());
  }

 private:
  // Without contraction a value has the same bits in every kernel that computes it, which `x == max(x)`
  // needs.
  std::array<const char*, 5> options() const {
    return {architecture_option_.c_str(), "--std=c++20", "--device-as-default-execution-space",
            "--fmad=false", "--disable-warnings"};
  }

  void send(const Task& task, CUstream stream) {
    if (const auto* product = std::get_if<Product>(&task.work))
      return blas_.multiply(*product, task.arguments, stream);
    const auto& [function, blocks] = std::get<Launch>(task.work);
    std::vector<void*> parameters;
    parameters.reserve(task.arguments.size());
    for (const Word& argument : task.arguments) parameters.push_back(const_cast<Word*>(&argument));
    ORRERY_CALL(cuLaunchKernel, static_cast<CUfunction>(function), blocks, 1, 1, block_threads, 1, 1, 0,
                stream, parameters.data(), nullptr);
  }

  Context context_;
  std::string description_ = context_.description();
  std::string architecture_option_ = "--gpu-architecture=" + context_.architecture();
  CUstream stream_ = new_stream();
  CUstream capture_stream_ = new_stream();
  Pool pool_{stream_};
  Staging staging_{stream_};
  Blas blas_{pool_};
};

}  // namespace
}  // namespace orrery::cuda

orrery::cuda::Driver* orrery_cuda_driver_1(int local_rank) {
  return new orrery::cuda::NvidiaDriver(local_rank);
}
