// Package testdata embeds the golden vectors, so that a test binary carries them to any machine. Package
// internal/testkit/vectors reads them and describes their format.
package testdata

import "embed"

// Vectors holds one .jsonl file for each rule.
//
//go:embed *.jsonl
var Vectors embed.FS
