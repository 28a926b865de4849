import java.net.URI;
import java.util.Map;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serializer;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.BatchMessageListener;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.kafka.listener.KafkaMessageListenerContainer;

/** Spring for Apache Kafka. */
record Kafka(URI url) implements Main.Peer {
    @Override
    public void publish(String name, Main.Tally tally) throws InterruptedException {
        Map<String, Object> config = Map.of(
                "bootstrap.servers", url.getAuthority(),
                "acks", "all",
                "enable.idempotence", true,
                "compression.type", "none",
                "linger.ms", 5,
                "batch.size", 256 << 10, // the default of 16 KiB holds only about 60 orders
                "buffer.memory", 8 << 20, // keeps sending from running far ahead of the warm mark
                "enable.metrics.push", false);
        Serializer<Main.Order> json = (topic, order) -> Main.Order.WRITER.writeValueAsBytes(order);
        var factory = new DefaultKafkaProducerFactory<>(config, new ByteArraySerializer(), json);
        var template = new KafkaTemplate<>(factory);
        template.setMicrometerEnabled(false);
        for (int id = 1; id <= tally.total; id++) {
            template.send(name, Main.Order.of(id)).whenComplete((result, error) -> {
                if (error != null) Main.fail(error);
                else tally.add(result.getProducerRecord().value().id());
            });
        }
        tally.await();
        factory.destroy();
    }

    @Override
    public void consume(String name, Main.Tally tally) throws InterruptedException {
        Map<String, Object> config = Map.of(
                "bootstrap.servers", url.getAuthority(),
                "group.id", name,
                "auto.offset.reset", "earliest",
                "enable.auto.commit", false,
                "max.poll.records", 10_000, // one commit for each poll, so large polls mean few commits
                "receive.buffer.bytes", -1, // let the kernel size the socket buffer
                "enable.metrics.push", false);
        Deserializer<Main.Order> json = (topic, bytes) -> Main.Order.READER.readValue(bytes);
        var properties = new ContainerProperties(name);
        properties.setAckMode(ContainerProperties.AckMode.BATCH); // commit once a poll's records are all handled
        properties.setMicrometerEnabled(false);
        // With a batch listener, Spring's own work is done once for each poll.
        properties.setMessageListener((BatchMessageListener<byte[], Main.Order>)
                records -> records.forEach(record -> tally.handle(record.value())));
        var container = new KafkaMessageListenerContainer<>(
                new DefaultKafkaConsumerFactory<>(config, new ByteArrayDeserializer(), json), properties);
        container.start();
        tally.await();
        container.stop();
    }
}
