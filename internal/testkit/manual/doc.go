// Package manual tests the docs: their Go snippets are lines of examples that run, and their links lead somewhere.
package manual
