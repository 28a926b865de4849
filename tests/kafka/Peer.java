import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Kafka's own client, with its defaults, for java_test.py. Its argument is the broker, and it obeys lines of fields
 * split by tabs, where NULL stands for null. It answers each with a line of "done".
 *
 * <pre>
 * send TOPIC KEY VALUE [NAME VALUE]...
 * read TOPIC COUNT       prints PARTITION KEY VALUE [NAME VALUE]... for each record
 * </pre>
 */
public class Peer {
    static String parse(String field) {
        return field.equals("NULL") ? null : field;
    }

    static String show(String text) {
        return "\t" + (text == null ? "NULL" : text);
    }

    static void send(KafkaProducer<String, String> producer, String[] fields) throws Exception {
        var record = new ProducerRecord<>(fields[1], parse(fields[2]), parse(fields[3]));
        for (int i = 4; i < fields.length; i += 2) {
            var value = parse(fields[i + 1]);
            record.headers().add(fields[i], value == null ? null : value.getBytes(UTF_8));
        }
        producer.send(record).get();
    }

    static void read(KafkaConsumer<String, String> consumer, String topic, int count) {
        consumer.assign(consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic,
                p.partition())).toList());
        consumer.seekToBeginning(List.of());
        for (long end = System.nanoTime() + 60_000_000_000L; count > 0 && System.nanoTime() < end; ) {
            for (var record : consumer.poll(Duration.ofMillis(100))) {
                var line = record.partition() + show(record.key()) + show(record.value());
                for (var header : record.headers()) {
                    line += show(header.key()) + show(header.value() == null ? null : new String(header.value(),
                            UTF_8));
                }
                System.out.println(line);
                count--;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
        try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
                var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
            for (var input = new Scanner(System.in, UTF_8); input.hasNextLine(); System.out.println("done")) {
                var fields = input.nextLine().split("\t", -1);
                if (fields[0].equals("send")) {
                    send(producer, fields);
                } else {
                    read(consumer, fields[1], Integer.parseInt(fields[2]));
                }
            }
        }
    }
}
