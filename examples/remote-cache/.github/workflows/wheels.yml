# Builds and tests against a remote cache. Copy it with the .bazelrc, and set in the repository:
#   the variable BAZEL_REMOTE_CACHE, the cache's URL
#   the secrets BAZEL_CACHE_READ_TOKEN and, in an environment "main" that only that branch may use, BAZEL_CACHE_WRITE_TOKEN
name: wheels

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  wheels:
    runs-on: ubuntu-24.04
    environment: ${{ github.event_name == 'push' && 'main' || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Upstream wheels are downloads, which the remote cache does not hold.
      - uses: actions/cache@v4
        with:
          path: ~/bazel-downloads
          key: bazel-downloads-${{ hashFiles('MODULE.bazel', '**/requirements*.txt') }}
          restore-keys: bazel-downloads-

      - name: Point Bazel at the cache
        env:
          CACHE: ${{ vars.BAZEL_REMOTE_CACHE }}
          TOKEN: ${{ secrets.BAZEL_CACHE_WRITE_TOKEN || secrets.BAZEL_CACHE_READ_TOKEN }}
        run: |
          {
            echo "common --repository_cache=$HOME/bazel-downloads"
            echo "build --config=ci"
            # A pull request from a fork gets no secret, and builds without the cache.
            if [[ -n $TOKEN ]]; then echo "build --remote_cache=$CACHE '--remote_header=Authorization=Bearer $TOKEN'"; fi
            if [[ $GITHUB_EVENT_NAME == push ]]; then echo "build --config=upload"; fi
          } >>~/.bazelrc

      - run: bazel test //...
