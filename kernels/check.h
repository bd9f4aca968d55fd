// Runs a kernel and compares its output with a CPU reference.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <vector>

#include "gpu.h"

using Values = std::vector<float>;

constexpr float kAlpha = 2;

struct Example {
  const char* name;
  Kernel kernel;
  int n;
  int input_size;
  int blocks;
  Values (*reference)(int n, const Values& x, const Values& y);
  // The sum of the reference's output, which checks the host side on any machine.
  double checksum;
};

// Small whole numbers, so that every sum is exact in any order.
inline Values pattern(int size, int period) {
  Values values(size);
  for (int i = 0; i < size; ++i) values[i] = static_cast<float>(i % period);
  return values;
}

inline void require(GPU(Error_t) status) {
  if (status == GPU(Success)) return;
  std::printf("FAILED: %s\n", GPU(GetErrorString)(status));
  std::exit(1);
}

inline float* upload(const Values& values) {
  void* device = nullptr;
  require(GPU(Malloc)(&device, values.size() * sizeof(float)));
  require(GPU(Memcpy)(device, values.data(), values.size() * sizeof(float), GPU(MemcpyHostToDevice)));
  return static_cast<float*>(device);
}

// With no GPU only the host side runs, which is a failure if --require-gpu is given.
inline int check(Example example, int argc, char** argv) {
  const Values x = pattern(example.input_size, 7), y = pattern(example.input_size, 5);
  const Values expected = example.reference(example.n, x, y);
  const double checksum = std::accumulate(expected.begin(), expected.end(), 0.0);
  if (checksum != example.checksum) {
    std::printf("%s: FAILED: the CPU reference sums to %.0f\n", example.name, checksum);
    return 1;
  }
  int devices = 0;
  const auto status = GPU(GetDeviceCount)(&devices);
  if (status != GPU(Success) || devices == 0) {
    std::printf("%s: host side ok; GPU run SKIPPED: %s\n", example.name, GPU(GetErrorString)(status));
    return argc > 1 && std::strcmp(argv[1], "--require-gpu") == 0;
  }
  Values out(expected.size());
  float alpha = kAlpha, *device_x = upload(x), *device_y = upload(y), *device_out = upload(out);
  void* arguments[] = {&example.n, &alpha, &device_x, &device_y, &device_out};
  require(GPU(LaunchKernel)(reinterpret_cast<const void*>(example.kernel), example.blocks, kBlockSize, arguments, 0, nullptr));
  require(GPU(Memcpy)(out.data(), device_out, out.size() * sizeof(float), GPU(MemcpyDeviceToHost)));
  std::printf("%s: %s\n", example.name, out == expected ? "the GPU's result matches" : "FAILED: the GPU's result differs");
  return out != expected;
}
