version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        shipped:
          files: ["!$test", "!**/internal/testkit/**"]
          deny:
            - pkg: github.com/cleave-go/cleave/internal/testkit
              desc: test equipment does not ship
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^json\.(Unmarshal|UnmarshalRead|UnmarshalDecode|NewDecoder)$
          msg: read JSON with internal/strictjson, which is strict and case-sensitive
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
    rules:
      - path: _test\.go$|internal/(strictjson|testkit)/
        linters: [forbidigo]
      - path: cpu/internal/asmgen/ # avo is meant to read like assembly
        text: dot-imports

formatters:
  enable:
    - gofumpt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
