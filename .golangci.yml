version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
