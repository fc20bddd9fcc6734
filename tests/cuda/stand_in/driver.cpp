// The device, its memory, streams and graphs.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "cuda/stand_in/stand_in.hpp"

StandInMeters stand_in_meters;

struct CUgraphNode_st {
  std::function<void()> work;
  std::vector<CUgraphNode> before;
  std::vector<CUgraphNode> followers;
  std::size_t waiting = 0;
};

struct CUgraph_st {
  std::shared_ptr<std::deque<CUgraphNode_st>> nodes = std::make_shared<std::deque<CUgraphNode_st>>();
};

struct CUgraphExec_st : CUgraph_st {};

struct CUstream_st {
  std::deque<std::function<void()>> queue;
  std::size_t done = 0;
  CUgraph capture = nullptr;
  std::vector<CUgraphNode> capture_after;

  void run_until(std::size_t count) {
    for (; done < count; ++done, queue.pop_front()) queue.front()();
  }
};

struct CUevent_st {
  CUstream stream = nullptr;
  std::size_t position = 0;
};

struct CUctx_st {};

namespace orrery::stand_in {
namespace {

// No host address has this bit, so the host faults if it follows a device's pointer.
constexpr std::uint64_t device_bit = std::uint64_t{1} << 62;

bool is_started = false;
CUctx_st primary_context;
thread_local CUcontext current_context = nullptr;

// Sizes by address. Never destroyed, since tensors may be released at exit.
using Blocks = std::map<std::uint64_t, std::size_t>;
Blocks& device_blocks = *new Blocks;
Blocks& pinned_blocks = *new Blocks;

bool holds_range(const Blocks& blocks, std::uint64_t address, std::size_t bytes) {
  const auto next = blocks.upper_bound(address);
  return next != blocks.begin() && address + bytes <= std::prev(next)->first + std::prev(next)->second;
}

void wait_for(CUstream stream, std::size_t count) {
  require(!is_capturing(stream), "a stream that is capturing must not be waited for");
  ++stand_in_meters.waits;
  stream->run_until(count);
}

// By turns, the node that became ready last or any at all, so that a missing edge changes the result.
void run_graph(std::deque<CUgraphNode_st>& nodes) {
  static std::mt19937 random;
  const bool latest_first = random() % 2 == 0;
  std::vector<CUgraphNode> ready;
  for (CUgraphNode_st& node : nodes) {
    node.waiting = node.before.size();
    if (node.waiting == 0) ready.push_back(&node);
  }
  while (!ready.empty()) {
    if (!latest_first) std::swap(ready[random() % ready.size()], ready.back());
    CUgraphNode_st* const node = ready.back();
    ready.pop_back();
    node->work();
    for (CUgraphNode_st* const follower : node->followers) {
      if (--follower->waiting == 0) ready.push_back(follower);
    }
  }
}

}  // namespace

void require(bool holds, const char* rule) {
  if (holds) return;
  std::fprintf(stderr, "The stand-in for a GPU stops: %s\n", rule);
  std::_Exit(1);
}

void require_context() {
  require(current_context != nullptr, "the calling thread must have a current context");
}

bool is_dry_run() {
  static const bool dry = std::getenv("STAND_IN_DRY_RUN") != nullptr;
  return dry;
}

void* host_view(std::uint64_t address, std::size_t bytes) {
  require(holds_range(device_blocks, address, bytes), "device memory must lie within a live allocation");
  return reinterpret_cast<void*>(address & ~device_bit);  // NOLINT(performance-no-int-to-ptr)
}

bool is_capturing(CUstream stream) {
  require_context();
  require(stream != nullptr, "the default stream must not be used");
  return stream->capture != nullptr;
}

void enqueue(CUstream stream, std::function<void()> work) {
  if (!is_capturing(stream)) return stream->queue.push_back(std::move(work));
  CUgraphNode_st& node = stream->capture->nodes->emplace_back(std::move(work), stream->capture_after);
  for (CUgraphNode_st* const earlier : node.before) earlier->followers.push_back(&node);
  stream->capture_after = {&node};
}

}  // namespace orrery::stand_in

using namespace orrery::stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

CUresult cuGetErrorString(CUresult status, const char** text) {
  *text = status == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "an error of the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = std::getenv("STAND_IN_OLD_DRIVER") == nullptr ? CUDA_VERSION : 12080;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  is_started = flags == 0 && (visible == nullptr || *visible != '\0');
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return is_started ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice /*device*/) {
  std::snprintf(name, length, "Stand-in on the host");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  *bytes = stand_in_meters.capacity;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  *context = &primary_context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current_context = context;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  require_context();
  *total = stand_in_meters.capacity;
  *free = *total - std::min(*total, stand_in_meters.bytes_in_use);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  require_context();
  if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
  if (stand_in_meters.bytes_in_use + bytes > stand_in_meters.capacity) return CUDA_ERROR_OUT_OF_MEMORY;
  void* data = nullptr;
  require(::posix_memalign(&data, 256, bytes) == 0, "the host has run out of memory");
  std::memset(data, is_dry_run() ? 0 : 0xFF, std::min<std::size_t>(bytes, 4 << 20));
  *address = reinterpret_cast<std::uint64_t>(data) | device_bit;
  device_blocks[*address] = bytes;
  stand_in_meters.bytes_in_use += bytes;
  ++stand_in_meters.allocations;
  return CUDA_SUCCESS;
}

// The real one need not wait for queued work either.
CUresult cuMemFree(CUdeviceptr address) {
  require_context();
  if (!device_blocks.contains(address)) return CUDA_ERROR_INVALID_VALUE;
  std::free(host_view(address, 1));
  stand_in_meters.bytes_in_use -= device_blocks.extract(address).mapped();
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void** data, std::size_t bytes, unsigned /*flags*/) {
  require_context();
  *data = std::malloc(bytes);
  pinned_blocks[reinterpret_cast<std::uint64_t>(*data)] = bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr destination, const void* source, std::size_t bytes, CUstream stream) {
  require(!is_capturing(stream), "a graph must not copy from the host");
  require(holds_range(pinned_blocks, reinterpret_cast<std::uint64_t>(source), bytes),
          "an upload must come from pinned memory, or the host may have to wait");
  stand_in_meters.bytes_uploaded += bytes;
  enqueue(stream, [=] { std::memcpy(host_view(destination, bytes), source, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* destination, CUdeviceptr source, std::size_t bytes, CUstream stream) {
  require(!is_capturing(stream), "a graph must not copy to the host");
  const bool yes = true;
  enqueue(stream, [=] {
    std::memcpy(destination, is_dry_run() && bytes == 1 ? &yes : host_view(source, bytes), bytes);
  });
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  require_context();
  require(flags == CU_STREAM_NON_BLOCKING, "the default stream could spoil the capture of a blocking one");
  *stream = new CUstream_st;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  wait_for(stream, stream->done + stream->queue.size());
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  require_context();
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  require(!is_capturing(stream), "the host cannot wait for a captured event");
  *event = {stream, stream->done + stream->queue.size()};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  if (event->stream != nullptr && event->stream->done < event->position)
    wait_for(event->stream, event->position);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  if (is_capturing(stream)) return CUDA_ERROR_ILLEGAL_STATE;
  stream->capture = new CUgraph_st;
  stream->capture_after.clear();
  ++stand_in_meters.captures;
  return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes,
                                           const CUgraphEdgeData* /*edges*/, std::size_t count,
                                           unsigned flags) {
  if (!is_capturing(stream)) return CUDA_ERROR_ILLEGAL_STATE;
  if (flags != CU_STREAM_SET_CAPTURE_DEPENDENCIES) return CUDA_ERROR_NOT_SUPPORTED;
  require(std::set(nodes, nodes + count).size() == count, "a node's dependencies must not repeat");
  stream->capture_after.assign(nodes, nodes + count);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                CUgraph* /*graph*/, const CUgraphNode** nodes, const CUgraphEdgeData** edges,
                                std::size_t* count) {
  if (edges == nullptr) return CUDA_ERROR_LOSSY_QUERY;
  *status = is_capturing(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
  *nodes = stream->capture_after.data();
  *count = stream->capture_after.size();
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (!is_capturing(stream)) return CUDA_ERROR_ILLEGAL_STATE;
  *graph = std::exchange(stream->capture, nullptr);
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  require_context();
  *executable = new CUgraphExec_st{*graph};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  ++stand_in_meters.replays;
  enqueue(stream, [nodes = executable->nodes] { run_graph(*nodes); });
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  delete executable;
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
