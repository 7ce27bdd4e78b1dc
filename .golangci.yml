version: "2"

run:
  build-tags: [integration]
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocheckcompilerdirectives
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - (io.ReadCloser).Close
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # Close is deferred only for what was read. A file that was written is closed in line, and checked.
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(\)'
      # Nothing can be done about a terminal that takes no more.
      - linters: [errcheck]
        path: ^tools/rewheel/
        text: 'fmt\.Fprint'
      - linters: [errcheck]
        source: 'fmt\.Fprint(f|ln)?\(os\.Std(out|err)'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
