// A cgo program that holds many threads, and reports as detect_threads.c does.
package main

// #include <unistd.h>
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
)

const threadCount = 48

func main() {
	var started sync.WaitGroup
	started.Add(threadCount)
	for i := 0; i < threadCount; i++ {
		go func() {
			runtime.LockOSThread()
			C.usleep(1000)
			started.Done()
			select {}
		}()
	}
	started.Wait()
	runtime.GC()
	schedule, _ := os.ReadFile("/proc/self/sched")
	_, count, _ := strings.Cut(string(schedule), "#threads: ")
	var taskCount int
	fmt.Sscanf(count, "%d", &taskCount)
	if taskCount >= threadCount {
		fmt.Println("kernel threads")
	} else {
		fmt.Println("virtual threads")
	}
}
