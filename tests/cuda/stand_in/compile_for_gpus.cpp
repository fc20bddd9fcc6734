// compile-for-gpus OPTION... < SOURCE    compiles with the real NVRTC for sm_80 and sm_90, and fails on a
// spill. It is a program of its own, since under AddressSanitizer NVRTC takes half as long again.

#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include <nvrtc.h>

namespace {

bool has_no_spills(const std::string& log) {
  const std::string_view spills = " bytes spill stores";
  std::size_t at = log.find(spills);
  if (at == std::string::npos) return false;
  for (; at != std::string::npos; at = log.find(spills, at + 1)) {
    if (log.compare(at - 2, 2, " 0") != 0) return false;
  }
  return true;
}

bool compiles(const std::string& source, std::vector<const char*> options, const char* architecture) {
  std::erase_if(options, [](std::string_view option) { return option == "--gpu-architecture=sm_90"; });
  options.insert(options.end(), {architecture, "--ptxas-options=-v", "--no-cache"});
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), "orrery.cu", 0, nullptr, nullptr);
  const nvrtcResult status = nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  nvrtcGetProgramLogSize(program, &size);
  std::string log(size, '\0');
  nvrtcGetProgramLog(program, log.data());
  if (status == NVRTC_SUCCESS && has_no_spills(log)) return true;
  std::cout << log;
  return false;
}

}  // namespace

int main(int count, char** arguments) {
  const std::string source(std::istreambuf_iterator(std::cin), {});
  const std::vector<const char*> options(arguments + 1, arguments + count);
  const bool worked = compiles(source, options, "--gpu-architecture=sm_80") &&
                      compiles(source, options, "--gpu-architecture=sm_90");
  return worked ? 0 : 1;
}
