package parallel

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAPanicReachesTheCallerAfterEveryShare(t *testing.T) {
	for faulty := range 3 {
		ran, panicking := make([]bool, 3), make(chan struct{})
		cause := func() (cause any) {
			defer func() { cause = recover() }()
			Each(len(ran), func(i int) {
				if i == faulty {
					defer close(panicking)
					ran[i] = true
					panic("the task failed")
				}
				<-panicking
				ran[i] = true
			})
			return nil
		}()
		if !strings.HasPrefix(fmt.Sprint(cause), "the task failed") || slices.Contains(ran, false) {
			t.Errorf("task %d panicked: recovered %v, after the tasks %v", faulty, cause, ran)
		}
	}
}

func TestAPanicKeepsItsError(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("recovered %v", err)
		}
	}()
	Each(2, func(int) { panic(errors.ErrUnsupported) })
}

func TestPollingEndsWhileTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		Each(2, func(i int) { time.Sleep(time.Duration(1+i) * time.Second) })
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("shares of one and two seconds took %v of the fake clock", took)
		}
	})
}

func TestATasksPanicReachesOneWait(t *testing.T) {
	var task Task
	task.Start(func() { panic(errors.ErrUnsupported) })
	defer func() {
		if err, _ := recover().(error); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("recovered %v", err)
		}
		task.Wait()
	}()
	task.Wait()
}
