package main

import (
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/cleave-go/cleave/dataset"
)

// showProgress draws a bar on standard error, if that is a terminal, until stop is called.
func showProgress(in *dataset.Input, progress *dataset.Progress) (stop func()) {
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
			// Reading and writing count for half each. Of a pipe, only the share that has been written is known.
			read, written := progress.Read.Load(), progress.Written.Load()
			share := float64(written) / float64(max(read, 1))
			if reached, known := in.Progress(); known {
				share = reached * (1 + share) / 2
			}
			bar.Describe(fmt.Sprintf("%s rows read", humanize.Comma(read)))
			_ = bar.Set(min(int(share*steps), steps-1))
		}
	})
	return func() { close(stopped); drawing.Wait() }
}
