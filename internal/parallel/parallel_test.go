package parallel

import (
	"fmt"
	"slices"
	"strings"
	"testing"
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
					panic("the share failed")
				}
				<-panicking
				ran[i] = true
			})
			return nil
		}()
		if !strings.HasPrefix(fmt.Sprint(cause), "the share failed") || slices.Contains(ran, false) {
			t.Errorf("share %d panicked: recovered %v, after the shares %v", faulty, cause, ran)
		}
	}
}
