import com.rabbitmq.client.ConfirmCallback;
import java.net.URI;
import java.util.BitSet;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.springframework.amqp.core.AcknowledgeMode;
import org.springframework.amqp.core.Message;
import org.springframework.amqp.core.MessageProperties;
import org.springframework.amqp.rabbit.connection.CachingConnectionFactory;
import org.springframework.amqp.rabbit.core.RabbitTemplate;
import org.springframework.amqp.rabbit.listener.SimpleMessageListenerContainer;

/** Spring AMQP. There is no RabbitAdmin, so nothing is declared. */
final class Rabbit implements Main.Peer {
    private static final int WINDOW = 1000;
    private final CachingConnectionFactory factory;

    Rabbit(URI url) {
        factory = new CachingConnectionFactory(url.getHost(), url.getPort());
        String[] login = url.getUserInfo().split(":", 2);
        factory.setUsername(login[0]);
        factory.setPassword(login[1]);
        if (url.getPath().length() > 1) factory.setVirtualHost(url.getPath().substring(1));
    }

    @Override
    public void publish(String name, Main.Tally tally) {
        // Simple confirms on one scoped channel skip the per-message bookkeeping of correlated ones.
        factory.setPublisherConfirmType(CachingConnectionFactory.ConfirmType.SIMPLE);
        var window = new Semaphore(WINDOW);
        var confirmed = new BitSet();
        confirmed.set(0);
        ConfirmCallback acks = (tag, multiple) -> { // on a new channel, an order's tag equals its id
            int first = confirmed.nextClearBit(multiple ? 0 : (int) tag);
            for (int id = first; id <= tag; id = confirmed.nextClearBit(id)) {
                confirmed.set(id);
                tally.add(id);
                window.release();
            }
        };
        new RabbitTemplate(factory).invoke(template -> {
            for (int id = 1; id <= tally.total; id++) {
                window.acquireUninterruptibly();
                var properties = new MessageProperties(); // persistent by default
                properties.setContentType(MessageProperties.CONTENT_TYPE_JSON);
                byte[] body = Main.Order.WRITER.writeValueAsBytes(Main.Order.of(id));
                template.send("", name, new Message(body, properties));
            }
            window.acquireUninterruptibly(WINDOW);
            return null;
        }, acks, (tag, multiple) -> Main.fail(new IllegalStateException("the broker refused order " + tag)));
        factory.destroy();
    }

    @Override
    public void consume(String name, Main.Tally tally) throws InterruptedException {
        var container = new SimpleMessageListenerContainer(factory);
        container.setQueueNames(name);
        container.setAcknowledgeMode(AcknowledgeMode.AUTO); // Spring's AUTO acks after the listener returns
        container.setPrefetchCount(WINDOW);
        container.setBatchSize(250); // one ack for 250 listener calls, while the rest of the window keeps flowing
        container.setReceiveTimeout(100); // how long a last, partial batch waits for its ack
        container.setMessageListener(message -> tally.handle(Main.Order.READER.readValue(message.getBody())));
        var settled = new CountDownLatch(1); // stopping before the last ack would hand that batch back
        container.setMessageAckListener((sent, tag, error) -> {
            if (!sent) Main.fail(error);
            if (tag >= tally.total) settled.countDown();
        });
        container.afterPropertiesSet();
        container.start();
        settled.await();
        container.stop();
        factory.destroy();
    }
}
