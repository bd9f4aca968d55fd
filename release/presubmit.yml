# What the Bazel Central Registry builds before it takes a version. Its machines have no GPU, ROCm or Rust.
bcr_test_module:
  module_path: bazel/example
  matrix:
    platform: [ubuntu2204]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    example:
      name: The example, with a hermetic toolkit
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      test_flags: ["--config=hermetic", "--cuda_archs=80"]
      test_targets: ["//:cuda"]
