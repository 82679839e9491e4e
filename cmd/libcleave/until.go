package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cleave-go/cleave/cmd/libcleave/internal/pump"
)

// askEvery is how often a caller is asked whether to stop.
const askEvery = 50 * time.Millisecond

func isNever(until *C.cleave_until) bool {
	return until == nil || until.stop == nil && until.seconds <= 0
}

// await waits on the caller's own thread until a channel has something, or the caller gives up.
func await[T any](until *C.cleave_until, ready <-chan T) (got T, _ error) {
	if isNever(until) {
		return <-ready, nil
	}
	var deadline <-chan time.Time
	if seconds := float64(until.seconds); seconds > 0 {
		const century = 100 * 365 * 24 * 3600 // which a Duration can hold
		deadline = time.After(time.Duration(min(seconds, century) * float64(time.Second)))
	}
	for ticks := time.Tick(askEvery); ; {
		select {
		case got = <-ready:
			return got, nil
		case <-deadline:
			return got, fmt.Errorf("%w after %v s", errStopped, until.seconds)
		case <-ticks:
			if C.until_stop(until) {
				return got, errStopped
			}
		}
	}
}

// awaitItem waits until a pump has an item, or has run every task.
func awaitItem[T pump.Item](p *pump.Pump[T], until *C.cleave_until) error {
	for ready := p.Ready(); ready != nil; ready = p.Ready() {
		if _, err := await(until, ready); err != nil {
			return err
		}
	}
	return nil
}

// patiently does some work under a context that ends when the caller gives up. It returns only when the work has.
func patiently(until *C.cleave_until, work func(context.Context) error) error {
	if isNever(until) {
		return work(context.Background())
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- recovered(func() error { return work(ctx) }) }()
	err, stopped := await(until, done)
	if stopped == nil {
		return err
	}
	cancel(stopped)
	if err = <-done; errors.Is(err, context.Canceled) {
		return stopped
	}
	return err
}
