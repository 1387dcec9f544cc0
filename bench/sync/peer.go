// The Go side of the channel and mutex rows: peer channel|mutex THREADS PARTIES EACH CAPACITY.
// It prints the nanoseconds that each operation took.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

// inParallel runs work on that many goroutines, and waits for them.
func inParallel(parties int, work func()) {
	var running sync.WaitGroup
	running.Add(parties)
	for i := 0; i < parties; i++ {
		go func() {
			defer running.Done()
			work()
		}()
	}
	running.Wait()
}

func channel(pairs, each, capacity int) bool {
	items := make(chan uint64, capacity)
	go func() {
		inParallel(pairs, func() {
			for i := 0; i < each; i++ {
				items <- uint64(i)
			}
		})
		close(items)
	}()
	sums := make(chan uint64, pairs)
	inParallel(pairs, func() {
		var sum uint64
		for item := range items {
			sum += item
		}
		sums <- sum
	})
	var total uint64
	for i := 0; i < pairs; i++ {
		total += <-sums
	}
	return total == uint64(pairs*(each*(each-1)/2))
}

func mutex(contenders, each, _ int) bool {
	var lock sync.Mutex
	total := 0
	inParallel(contenders, func() {
		for i := 0; i < each; i++ {
			lock.Lock()
			total++
			lock.Unlock()
		}
	})
	return total == contenders*each
}

func argument(index int) int {
	value, err := strconv.Atoi(os.Args[index])
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	works := map[string]func(int, int, int) bool{"channel": channel, "mutex": mutex}
	if len(os.Args) != 6 || works[os.Args[1]] == nil {
		log.Fatal("usage: peer channel|mutex THREADS PARTIES EACH CAPACITY")
	}
	runtime.GOMAXPROCS(argument(2))
	parties, each := argument(3), argument(4)
	run := func() time.Duration {
		start := time.Now()
		if !works[os.Args[1]](parties, each, argument(5)) {
			log.Fatal("the result is wrong")
		}
		return time.Since(start)
	}
	run()
	fmt.Println(float64(run().Nanoseconds()) / float64(parties*each))
}
