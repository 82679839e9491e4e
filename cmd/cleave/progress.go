package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/cleave-go/cleave/dataset"
)

func showSampling(in *dataset.Input) (stop func()) {
	return showProgress(func() (float64, string) {
		share, _ := in.Progress()
		return share, "sampling"
	})
}

// showSplitting counts reading and writing for half each. Of a pipe, only the share that has been written is known.
func showSplitting(in *dataset.Input, progress *dataset.Progress) (stop func()) {
	return showProgress(func() (float64, string) {
		read := progress.Read.Load()
		share := float64(progress.Written.Load()) / float64(max(read, 1))
		if reached, known := in.Progress(); known {
			share = reached * (1 + share) / 2
		}
		return share, counted(read, "row") + " read"
	})
}

// showProgress draws a bar on standard error, if that is a terminal, until stop is called.
func showProgress(state func() (share float64, text string)) (stop func()) {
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
			share, text := state()
			bar.Describe(text)
			_ = bar.Set(min(int(share*steps), steps-1))
		}
	})
	return func() { close(stopped); drawing.Wait() }
}
