package main

import (
	"errors"
	"fmt"
	"log"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"github.com/go-stomp/stomp/v3"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// admin's create replaces whatever has the name, and its delete accepts a name that nothing has.
func admin(verb string, r *run) {
	f := map[string]func(string, *run){
		"amqp": amqpAdmin, "kafka": kafkaAdmin, "sqs": sqsAdmin, "stomp": stompAdmin,
	}[r.url.Scheme]
	if f == nil || verb != "create" && verb != "delete" && verb != "depth" {
		log.Fatalf("admin has no %s for %s:", verb, r.url.Scheme)
	}
	if verb == "create" {
		f("delete", r)
	}
	f(verb, r)
}

func amqpAdmin(verb string, r *run) {
	conn, ch := r.amqpChannel()
	defer conn.Close()
	switch verb {
	case "create":
		var args amqp.Table
		if r.quorum {
			args = amqp.Table{"x-queue-type": "quorum"}
		}
		must(ch.QueueDeclare(r.name, true, false, false, false, args))
	case "delete":
		must(ch.QueueDelete(r.name, false, false, false))
	case "depth": // AMQP counts ready messages, which include the unacked ones once their consumer has gone
		fmt.Println(must(ch.QueueDeclarePassive(r.name, true, false, false, false, nil)).Messages)
	}
}

func kafkaAdmin(verb string, r *run) {
	client := kadm.NewClient(r.kafkaClient())
	defer client.Close()
	switch verb {
	case "create":
		must(client.CreateTopic(ctx, 4, -1, nil, r.name))
	case "delete":
		if _, err := client.DeleteTopic(ctx, r.name); !errors.Is(err, kerr.UnknownTopicOrPartition) {
			check(err)
		}
		client.DeleteGroup(ctx, r.name) // there may be none, and its offsets go with the topic anyway
	case "depth":
		ends := must(client.ListEndOffsets(ctx, r.name))
		check(ends.Error())
		commits, err := client.FetchOffsets(ctx, r.name)
		if !errors.Is(err, kerr.GroupIDNotFound) {
			check(err)
		}
		var lag int64
		ends.Each(func(end kadm.ListedOffset) {
			commit, _ := commits.Lookup(r.name, end.Partition)
			lag += end.Offset - max(commit.At, 0)
		})
		fmt.Println(lag)
	}
}

func sqsAdmin(verb string, r *run) {
	client := sqs.NewFromConfig(r.awsConfig())
	if verb == "create" {
		must(client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &r.name}))
		return
	}
	queue, err := client.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &r.name})
	if _, missing := errors.AsType[*types.QueueDoesNotExist](err); missing && verb == "delete" {
		return
	}
	check(err)
	if verb == "delete" {
		must(client.DeleteQueue(ctx, &sqs.DeleteQueueInput{QueueUrl: queue.QueueUrl}))
		return
	}
	counts := must(client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: queue.QueueUrl, AttributeNames: []types.QueueAttributeName{"All"}})).Attributes
	fmt.Println(must(strconv.Atoi(counts["ApproximateNumberOfMessages"])) +
		must(strconv.Atoi(counts["ApproximateNumberOfMessagesNotVisible"])))
}

// STOMP cannot create, delete or count, so the depth is 1 if any message arrives.
func stompAdmin(verb string, r *run) {
	if verb != "depth" {
		return
	}
	conn := r.stompConn()
	sub := must(conn.Subscribe("/queue/"+r.name, stomp.AckClientIndividual,
		stomp.SubscribeOpt.Header("activemq.prefetchSize", "1")))
	select {
	case m := <-sub.C:
		check(m.Err)
		fmt.Println(1)
	case <-time.After(500 * time.Millisecond):
		fmt.Println(0)
	}
	stompClose(conn, sub)
}
