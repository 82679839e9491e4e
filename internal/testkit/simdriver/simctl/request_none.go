//go:build !(cgo && linux)

package simctl

func request(string) (reply string, ok bool) { return "", false }
