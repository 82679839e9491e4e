//go:build !amd64 || purego

package kernel

// AVX2 returns nil: this build has no assembly.
func AVX2() *Set { return nil }

// AVX512 returns nil: this build has no assembly.
func AVX512() *Set { return nil }
