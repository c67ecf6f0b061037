package main

import (
	"fmt"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	never   = make(chan int)
	release = make(chan int)
	held    sync.Mutex
)

func startGoroutines(f *fixture) {
	held.Lock()
	go hold(f)
	go brief()
	for i := 0; i < 100; i++ {
		go outer(i)
	}
	go locked()
	go sleeping()
	go inSyscall()
	go recurse(3)
	go recurse(5000)
	go panicking(nil)
	go new(box[item]).wait()
	go callWaiter(waiterValue{})
}

// hold keeps an interface in its frame, by which the tests find the fixture.
//
//go:noinline
func hold(f *fixture) {
	var s fmt.Stringer = f
	use(&s)
}

//go:noinline
func use(s *fmt.Stringer) {
	<-never
	runtime.KeepAlive(s)
}

func brief() { <-release }

//go:noinline
func outer(int) { middle() }
func middle()   { inner() }
func inner()    { <-never }

func locked()   { held.Lock() }
func sleeping() { time.Sleep(time.Hour) }

func inSyscall() {
	var pipe [2]int
	check(syscall.Pipe2(pipe[:], syscall.O_CLOEXEC))
	for {
		syscall.Read(pipe[0], make([]byte, 1))
	}
}

func recurse(n int) {
	if n == 0 {
		select {}
	}
	recurse(n - 1)
}

// panicking waits above a frame that a signal interrupted.
func panicking(p *int) {
	defer func() { <-never }()
	dereference(p)
}

//go:noinline
func dereference(p *int) int { return *p }

type box[T any] struct{ Content T }

//go:noinline
func (b *box[T]) wait() { <-never }

// A call of waiterValue's method through an interface passes through a wrapper.
type waiterValue struct{ _, _ int }

func (waiterValue) wait() { <-never }

//go:noinline
func callWaiter(w interface{ wait() }) { w.wait() }

func spin() { spinLeaf() }

//go:noinline
func spinLeaf() {
	for {
	}
}

// churn makes a map grow and shrink without end. The element of "key-N" is N, once it has been stored.
func churn(m map[string]int) {
	for n := 1; ; n++ {
		m["key-"+strconv.Itoa(n)] = n
		if n%300 == 0 {
			for k := range m {
				delete(m, k)
			}
			time.Sleep(time.Microsecond)
		}
	}
}
