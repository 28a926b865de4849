// Command peers runs the Go contestants. docs/performance.md says what a contestant does.
//
//	peers watermill|bare|river|goqite publish|consume|relay URL NAME WARM TOTAL
//	peers admin create|delete|depth URL NAME
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/url"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

var ctx = context.Background()

type order struct {
	ID       int64   `json:"id"`
	Customer string  `json:"customer"`
	Total    float64 `json:"total"`
	Note     string  `json:"note"`
}

var note = strings.Repeat("x", 190)

func newOrder(id int64) order {
	return order{id, "customer-" + strconv.FormatInt(id, 10), 12.5, note}
}

func encode(id int64) []byte { return must(json.Marshal(newOrder(id))) }

// A run is one invocation: where it works and how far it has got.
type run struct {
	url         *url.URL
	name        string
	quorum      bool
	warm, total int64
	done        context.Context // ends once "done" is printed
	finish      func()

	mu         sync.Mutex
	count, sum int64
}

// tally records one order as confirmed or handled. Standard output is unbuffered.
func (r *run) tally(id int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	r.sum += id
	if r.count == r.warm {
		fmt.Println("warm")
	}
	if r.count == r.total {
		fmt.Println("done", r.sum)
		r.finish()
	}
}

// handle is the work that every consumer does.
func (r *run) handle(body []byte) {
	var o order
	check(json.Unmarshal(body, &o))
	r.tally(o.ID)
}

// batches shares the ids 1..total among goroutines, size at a time. They are confirmed when send returns.
func (r *run) batches(workers int, size int64, send func(worker int, first, last int64)) {
	var taken atomic.Int64
	parallel(workers, func(worker int) {
		for {
			first := taken.Add(size) - size + 1
			if first > r.total {
				return
			}
			last := min(first+size-1, r.total)
			send(worker, first, last)
			for id := first; id <= last; id++ {
				r.tally(id)
			}
		}
	})
}

func parallel(n int, f func(int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

var programs = map[string]func(*run){
	"bare publish amqp":      amqpPublish,
	"bare consume amqp":      amqpConsume,
	"bare publish kafka":     kafkaPublish,
	"bare consume kafka":     kafkaConsume,
	"bare publish stomp":     stompPublish,
	"bare consume stomp":     stompConsume,
	"bare publish sqs":       sqsPublish,
	"bare consume sqs":       sqsConsume,
	"watermill publish amqp": watermillAMQPPublish,
	"watermill consume amqp": watermillAMQPConsume,
	"watermill relay memory": watermillMemory,
	"river publish sqlite":   riverPublish,
	"river consume sqlite":   riverConsume,
	"goqite publish sqlite":  goqitePublish,
	"goqite consume sqlite":  goqiteConsume,
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("peers: ")
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // these heaps are tiny, so the default collects many times a second
	}
	args := os.Args[1:]
	if len(args) == 4 && args[0] == "admin" {
		admin(args[1], newRun(args[2], args[3]))
		return
	}
	if len(args) != 6 {
		log.Fatal("usage: CONTESTANT JOB URL NAME WARM TOTAL, or admin create|delete|depth URL NAME")
	}
	r := newRun(args[2], args[3])
	r.warm, r.total = must(strconv.ParseInt(args[4], 10, 64)), must(strconv.ParseInt(args[5], 10, 64))
	if r.warm < 0 || r.total < max(r.warm, 1) {
		log.Fatal("TOTAL must be positive and WARM within 0..TOTAL")
	}
	program := programs[args[0]+" "+args[1]+" "+r.url.Scheme]
	if program == nil {
		log.Fatalf("%s has no %s for %s:", args[0], args[1], r.url.Scheme)
	}
	if r.warm == 0 {
		fmt.Println("warm")
	}
	program(r)
}

func newRun(rawURL, name string) *run {
	r := &run{url: must(url.Parse(rawURL)), name: name}
	query := r.url.Query()
	r.quorum = query.Get("queue_type") == "quorum"
	query.Del("queue_type")
	r.url.RawQuery = query.Encode()
	r.done, r.finish = context.WithCancel(ctx)
	return r
}
