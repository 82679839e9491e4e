package parallel

import (
	"errors"
	"slices"
	"testing"
	"time"
)

func TestACrewRunsEachShareOfEachRoundOnce(t *testing.T) {
	for size := range 4 {
		crew, runs := Crew{Size: size}, make([]int, 5)
		for round := range 200 {
			crew.Start(len(runs), func(i int) { runs[i]++ })
			if round%50 == 0 {
				crew.Dismiss()
			}
			if crew.Wait(); slices.Min(runs) != round+1 || slices.Max(runs) != round+1 {
				t.Fatalf("with %d goroutines, after round %d the tasks have run %v times", size, round, runs)
			}
		}
		crew.Dismiss()
	}
}

func TestACrewWorksWhileItsCallerDoes(t *testing.T) {
	crew, started := Crew{Size: 1}, make(chan struct{})
	crew.Start(1, func(int) { close(started) })
	select {
	case <-started:
	case <-time.After(time.Minute):
		t.Error("the task waits for its caller")
	}
	crew.Dismiss()
}

func TestAPanicInACrewReachesWait(t *testing.T) {
	crew, failure := Crew{Size: 2}, errors.New("failure")
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, failure) {
			t.Errorf("recovered %v", err)
		}
	}()
	crew.Start(3, func(int) { panic(failure) })
	crew.Dismiss()
}
