// Package released holds files that commit 6ba8f36 wrote, and tests that they still open and mean the same. Never write
// them again. The splits of that commit are in dataset/testdata/released.
package released
