import java.net.URI;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.json.JsonMapper;

/** Main publish|consume URL NAME WARM TOTAL. The URL's scheme picks the Spring project. */
public final class Main {
    interface Peer {
        void publish(String name, Tally tally) throws Exception;

        void consume(String name, Tally tally) throws Exception;
    }

    public record Order(long id, String customer, double total, String note) {
        private static final String NOTE = "x".repeat(190);
        // Bound to the type once; Spring's JSON converters would look it up in headers for each message.
        static final ObjectReader READER = JsonMapper.shared().readerFor(Order.class);
        static final ObjectWriter WRITER = JsonMapper.shared().writerFor(Order.class);

        static Order of(long id) {
            return new Order(id, "customer-" + id, 12.5, NOTE);
        }
    }

    /** Counts confirmed or handled orders and prints the two marks. */
    static final class Tally {
        final int total;
        private final int warm;
        private int count;
        private long sum;

        Tally(int warm, int total) {
            this.warm = warm;
            this.total = total;
        }

        void handle(Order order) {
            add(order.id());
        }

        synchronized void add(long id) {
            sum += id;
            if (++count == warm) System.out.println("warm");
            if (count == total) {
                System.out.println("done " + sum);
                notifyAll();
            }
        }

        synchronized void await() throws InterruptedException {
            while (count < total) wait();
        }
    }

    static void fail(Throwable error) {
        error.printStackTrace();
        Runtime.getRuntime().halt(1);
    }

    public static void main(String[] args) {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
        try {
            if (args.length != 5 || !args[0].matches("publish|consume"))
                throw new IllegalArgumentException("usage: Main publish|consume URL NAME WARM TOTAL");
            var url = new URI(args[1]);
            if (url.getHost() == null) throw new IllegalArgumentException("the URL needs a host");
            Peer peer = switch (url.getScheme()) {
                case "amqp" -> new Rabbit(url);
                case "kafka" -> new Kafka(url);
                case "stomp" -> new Jms(url);
                default -> throw new IllegalArgumentException("unsupported scheme: " + url.getScheme());
            };
            var tally = new Tally(Integer.parseInt(args[3]), Integer.parseInt(args[4]));
            if (args[0].equals("publish")) peer.publish(args[2], tally);
            else peer.consume(args[2], tally);
        } catch (Exception error) {
            fail(error);
        }
        System.exit(0);
    }
}
