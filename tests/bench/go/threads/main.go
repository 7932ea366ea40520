// Threads runs a workload of ../../c/switching.c, rewritten with goroutines and channels, and
// prints the nanoseconds of one operation.
package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	batchSize     = 1000
	ringSize      = 1000
	queueThreads  = 200
	queueCapacity = 64
	runDuration   = 300 * time.Millisecond
)

// A workload does about `operations` operations, and returns the nanoseconds that each took.
type workload func(operations int) float64

var workloads = map[string]workload{
	"create-join":  func(operations int) float64 { return createInBatches(1, operations) },
	"create-batch": func(operations int) float64 { return createInBatches(batchSize, operations) },
	"handoff":      timeHandoff,
	"ring":         timeRing,
	"queue":        timeQueue,
}

func createInBatches(size, operations int) float64 {
	var running sync.WaitGroup
	done, start := 0, time.Now()
	for ; done < operations; done += size {
		running.Add(size)
		for range size {
			go running.Done()
		}
		running.Wait()
	}
	return float64(time.Since(start)) / float64(done)
}

func timeHandoff(operations int) float64 {
	var lock sync.Mutex
	changed := sync.NewCond(&lock)
	turn := 0
	return runWorkers(2, operations, func(side, turns int) {
		for range turns {
			lock.Lock()
			for turn != side {
				changed.Wait()
			}
			turn = 1 - side
			lock.Unlock()
			changed.Signal()
		}
	})
}

func timeRing(operations int) float64 {
	tokens := make([]chan struct{}, ringSize)
	for i := range tokens {
		tokens[i] = make(chan struct{}, 1)
	}
	tokens[0] <- struct{}{}
	return runWorkers(ringSize, operations, func(workerIndex, cycleCount int) {
		for range cycleCount {
			tokens[(workerIndex+1)%ringSize] <- <-tokens[workerIndex]
		}
	})
}

func timeQueue(operations int) float64 {
	bounded := make(chan int, queueCapacity)
	var unconsumed atomic.Int64
	nsPerOperation := 2 * runWorkers(queueThreads, 2*operations, func(workerIndex, items int) {
		sum := 0
		for item := range items {
			if workerIndex%2 == 0 {
				bounded <- item
				sum += item
			} else {
				sum -= <-bounded
			}
		}
		unconsumed.Add(int64(sum))
	})
	if unconsumed.Load() != 0 {
		log.Fatal("the queue lost or repeated an item")
	}
	return nsPerOperation
}

// runWorkers has size goroutines share the operations. Their start is not timed.
func runWorkers(size, operations int, work func(workerIndex, share int)) float64 {
	share := (operations + size - 1) / size
	var starting, working sync.WaitGroup
	starting.Add(size)
	working.Add(size)
	startSignal := make(chan struct{})
	for workerIndex := range size {
		go func() {
			defer working.Done()
			starting.Done()
			<-startSignal
			work(workerIndex, share)
		}()
	}
	starting.Wait()
	start := time.Now()
	close(startSignal)
	working.Wait()
	return float64(time.Since(start)) / float64(share*size)
}

func runCalibrated(run workload) float64 {
	for operations := 100.0; ; {
		nsPerOperation := run(int(operations))
		if nsPerOperation*operations >= 0.7*float64(runDuration) {
			return nsPerOperation
		}
		operations = min(float64(runDuration)/nsPerOperation, operations*20)
	}
}

func main() {
	if len(os.Args) != 2 || workloads[os.Args[1]] == nil {
		log.Fatal("usage: threads create-join|create-batch|handoff|ring|queue")
	}
	fmt.Printf("ns=%.2f\n", runCalibrated(workloads[os.Args[1]]))
}
