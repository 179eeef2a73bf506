version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Wrapped servers still use MCP's sampling, roots and logging, which its newest version deprecates.
      - {linters: [staticcheck], text: SEP-2577}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
