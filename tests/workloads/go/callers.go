// Usage: callers ROUNDS
// Calls through the library, deeply, and on the system stack, as the allocator and collector do.
package main

import (
	"fmt"
	"os"
	"sort"
	"strconv"
	"sync"
	"time"
)

var kept [][]int

//go:noinline
func sortSome() {
	numbers := make([]int, 5000)
	for i := range numbers {
		numbers[i] = i * 7919 % 5003
	}
	sort.Slice(numbers, func(a, b int) bool { return numbers[a] < numbers[b] })
}

//go:noinline
func allocate() {
	for i := 0; i < 300; i++ {
		kept = append(kept, make([]int, 500))
		time.Now()
	}
	if len(kept) > 5000 {
		kept = nil
	}
}

//go:noinline
func recurse(depth int) int {
	if depth == 0 {
		sortSome()
		return 0
	}
	return recurse(depth-1) + 1
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	var done sync.WaitGroup
	done.Add(1)
	go func() {
		for i := 0; i < rounds; i++ {
			recurse(300)
		}
		done.Done()
	}()
	for i := 0; i < rounds; i++ {
		allocate()
		sortSome()
	}
	done.Wait()
	fmt.Println(len(kept))
}
