package main

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	wamqp "github.com/ThreeDotsLabs/watermill-amqp/v3/pkg/amqp"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/ThreeDotsLabs/watermill/pubsub/gochannel"
	amqp "github.com/rabbitmq/amqp091-go"
)

var quiet = watermill.NopLogger{}

// watermillRoute starts a Router. The function that it returns waits for the last order and stops it.
func watermillRoute(r *run, sub message.Subscriber, subscriptions int, handle func([]byte)) (wait func()) {
	router := must(message.NewRouter(message.RouterConfig{}, quiet))
	for i := range subscriptions {
		router.AddConsumerHandler(fmt.Sprint("orders-", i), r.name, sub, func(m *message.Message) error {
			handle(m.Payload)
			return nil
		})
	}
	go func() { check(router.Run(ctx)) }()
	<-router.Running()
	return func() {
		<-r.done.Done()
		time.Sleep(300 * time.Millisecond) // closing abandons acks that are still on their way, and nothing waits for them
		check(router.Close())
		check(sub.Close())
	}
}

// existingQueue stops the subscriber from declaring the queue with arguments of its own.
type existingQueue struct{ wamqp.TopologyBuilder }

func (existingQueue) BuildTopology(ch *amqp.Channel, p wamqp.BuildTopologyParams, _ wamqp.Config, _ watermill.LoggerAdapter) error {
	_, err := ch.QueueDeclarePassive(p.QueueName, true, false, false, false, nil)
	return err
}

func watermillAMQPPublish(r *run) {
	const channels = 4
	config := wamqp.NewDurableQueueConfig(r.url.String())
	// ConfirmDelivery waits for each message in turn. A commit gives the same promise for a whole batch, and is faster.
	config.Publish.Transactional = true
	config.Publish.ChannelPoolSize = channels // without a pool, each Publish opens a channel
	pub := must(wamqp.NewPublisher(config, quiet))
	r.batches(channels, 500, func(_ int, first, last int64) {
		messages := make([]*message.Message, 0, last-first+1)
		for id := first; id <= last; id++ {
			messages = append(messages, message.NewMessage(strconv.FormatInt(id, 10), encode(id))) // cheaper than a UUID
		}
		check(pub.Publish(r.name, messages...))
	})
	check(pub.Close())
}

func watermillAMQPConsume(r *run) {
	config := wamqp.NewDurableQueueConfig(r.url.String())
	config.TopologyBuilder = existingQueue{config.TopologyBuilder}
	config.Consume.Qos.PrefetchCount = prefetch // the default is 1
	// Each subscription handles and acks one message at a time.
	watermillRoute(r, must(wamqp.NewSubscriber(config, quiet)), 4, r.handle)()
}

// watermillMemory publishes and handles at once. The body is not JSON: it holds the id in its first eight bytes.
func watermillMemory(r *run) {
	// GoChannel holds goroutines for each unacked message and never pushes back, so a small window is fastest.
	const window = 32
	slots := make(chan struct{}, window)
	channel := gochannel.NewGoChannel(gochannel.Config{OutputChannelBuffer: window}, quiet)
	wait := watermillRoute(r, channel, 1, func(body []byte) { // a second subscription would get its own copy
		r.tally(int64(binary.NativeEndian.Uint64(body)))
		<-slots
	})
	for id, total := int64(1), r.total; id <= total; id++ {
		slots <- struct{}{}
		body := make([]byte, 256)
		binary.NativeEndian.PutUint64(body, uint64(id))
		check(channel.Publish(r.name, message.NewMessage("", body)))
	}
	wait()
}
