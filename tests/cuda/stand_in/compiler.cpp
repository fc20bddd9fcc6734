// NVRTC. The back end finds this first, since it loads the driver's symbols globally. Its "CUBIN" is the size
// of a shared library for the host, and then the library.

#include <filesystem>
#include <fstream>
#include <sstream>

#include <nvrtc.h>

#include "cuda/stand_in/stand_in.hpp"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

struct _nvrtcProgram {
  std::string source;
  std::string log;
  std::string image;
};

using namespace orrery::stand_in;

namespace {

std::string contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

bool run_in(const std::string& folder, const std::string& command) {
  return std::system(("cd '" + folder + "' && unset LD_PRELOAD && " + command).c_str()) == 0;
}

std::string build_for_host(const std::string& folder, const std::string& source) {
  std::ofstream file(folder + "/kernels.cpp");
  file << source;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#define KERNEL")) file << "EXPORT(" << line.substr(line.rfind(' ') + 1) << ")\n";
  }
  file.close();
  require(
      run_in(folder, ORRERY_HOST_COMPILER
             " -std=c++20 -Og -w -fsanitize=address --param asan-instrumentation-with-call-threshold=0"
             " -ffp-contract=off -fno-exceptions -fPIC -shared -fno-semantic-interposition"
             " -fno-gnu-unique -Wl,-Bsymbolic -s -include '" ORRERY_HOST_CUDA "' kernels.cpp -o kernels.so"),
      "the host must be able to compile the kernels");
  const std::string library = contents(folder + "/kernels.so");
  const std::size_t size = library.size();
  return std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
}

}  // namespace

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int /*headers*/, const char* const* /*texts*/, const char* const* /*names*/) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  std::string folder = std::filesystem::temp_directory_path() / "orrery-kernels-XXXXXX";
  require(::mkdtemp(folder.data()) != nullptr, "there must be a temporary folder");
  std::ofstream(folder + "/kernels.cu") << program->source;
  std::string command = "'" ORRERY_COMPILE_FOR_GPUS "' <kernels.cu >log";
  for (int i = 0; i < count; ++i) (command += " ") += options[i];
  const bool compiles = run_in(folder, command);
  program->log = contents(folder + "/log");
  if (compiles) program->image = build_for_host(folder, program->source);
  std::filesystem::remove_all(folder);
  return compiles ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* image) {
  program->image.copy(image, std::string::npos);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  program->log.copy(log, std::string::npos);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
