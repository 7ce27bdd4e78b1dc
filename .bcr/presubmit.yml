bcr_test_module:
  module_path: examples/smoke
  matrix:
    platform: [debian11, ubuntu2204, macos, macos_arm64, windows]
    bazel: [7.x, 8.x, 9.x]
  tasks:
    patch_a_wheel:
      name: Patch a wheel
      platform: ${{ platform }}
      bazel: ${{ bazel }}
      build_targets: ["//..."]
