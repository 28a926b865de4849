import java.nio.charset.StandardCharsets;
import java.util.Collections;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * JmsPeer URL FROM TO COUNT [TEXT]: describes COUNT messages of the queue FROM, then sends a text and bytes to TO.
 * If TEXT is "opaque", it sends a map, an object and a stream instead.
 */
public class JmsPeer {
    public static void main(String[] args) throws JMSException {
        ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory(args[0]);
        factory.setTrustedPackages(Collections.singletonList("java.lang"));
        Connection connection = factory.createConnection();
        connection.start();
        Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
        MessageConsumer consumer = session.createConsumer(session.createQueue(args[1]));
        for (int left = Integer.parseInt(args[3]); left > 0; left--) {
            System.out.writeBytes((describe(consumer.receive(30_000)) + "\n").getBytes(StandardCharsets.UTF_8));
        }

        MessageProducer producer = session.createProducer(session.createQueue(args[2]));
        String body = args.length > 4 ? args[4] : "l\u00ednea \ud83d\ude00\0";
        if (body.equals("opaque")) {
            sendOpaque(session, producer);
        } else {
            sendPlain(session, producer, body);
        }
        connection.close();
    }

    private static void sendOpaque(Session session, MessageProducer producer) throws JMSException {
        MapMessage map = session.createMapMessage();
        map.setString("name", "in a map");
        producer.send(map);
        producer.send(session.createObjectMessage("in an object"));
        StreamMessage stream = session.createStreamMessage();
        stream.writeString("in a stream");
        producer.send(stream);
    }

    private static void sendPlain(Session session, MessageProducer producer, String body) throws JMSException {
        TextMessage text = session.createTextMessage(body);
        text.setStringProperty("odd", "a:b\\c\n");
        text.setIntProperty("number", 7);
        text.setJMSCorrelationID("c-1");
        text.setJMSType("Order");
        text.setJMSReplyTo(session.createQueue("answers"));
        producer.send(text, DeliveryMode.PERSISTENT, 8, 3_600_000);
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(new byte[] {0, 1, 0});
        producer.send(bytes);
    }

    private static String describe(Message message) throws JMSException {
        StringBuilder line = new StringBuilder();
        if (message instanceof TextMessage) {
            line.append("text=").append(((TextMessage) message).getText());
        } else if (message instanceof MapMessage) {
            line.append("value=").append(((MapMessage) message).getString("name"));
        } else if (message instanceof ObjectMessage) {
            line.append("value=").append(((ObjectMessage) message).getObject());
        } else if (message instanceof StreamMessage) {
            line.append("value=").append(((StreamMessage) message).readString());
        } else {
            line.append("bytes=").append(((BytesMessage) message).getBodyLength());
        }
        line.append("|persistent=").append(message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
        line.append("|correlation=").append(message.getJMSCorrelationID());
        line.append("|type=").append(message.getJMSType());
        line.append("|reply=").append(message.getJMSReplyTo());
        line.append("|priority=").append(message.getJMSPriority());
        line.append("|expires=").append(message.getJMSExpiration());
        for (Object name : Collections.list((java.util.Enumeration<?>) message.getPropertyNames())) {
            line.append('|').append(name).append('=').append(message.getStringProperty((String) name).strip());
        }
        return line.toString();
    }
}
