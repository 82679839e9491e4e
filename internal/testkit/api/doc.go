// Package api keeps api.txt equal to what the public packages export, so that a change to it shows in review. After
// such a change, run `make api`.
package api
