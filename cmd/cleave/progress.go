package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/cleave-go/cleave/internal/cmdinput"
)

func showSampling(in cmdinput.Input) (stop func()) {
	return showProgress(func() (float64, string) {
		fraction, _ := in.Progress()
		return fraction, "sampling"
	})
}

// showSplitting counts reading and writing for half each. Of a pipe, only the fraction that has been written is known.
func showSplitting(in cmdinput.Input) (stop func()) {
	return showProgress(func() (float64, string) {
		read := in.Report().Read.Load()
		fraction := float64(in.Report().Written.Load()) / float64(max(read, 1))
		if reached, known := in.Progress(); known {
			fraction = reached * (1 + fraction) / 2
		}
		return fraction, counted(read, "row") + " read"
	})
}

// showProgress draws a bar on standard error, if that is a terminal, until stop is called.
func showProgress(state func() (fraction float64, text string)) (stop func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	const steps = 1000
	bar := progressbar.NewOptions(steps, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetWidth(20),
		progressbar.OptionSetRenderBlankState(true), progressbar.OptionShowDescriptionAtLineEnd())
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-stopped:
				_ = bar.Clear()
				return
			case <-ticks:
			}
			fraction, text := state()
			bar.Describe(text)
			_ = bar.Set(min(int(fraction*steps), steps-1))
		}
	})
	return func() { close(stopped); drawing.Wait() }
}
