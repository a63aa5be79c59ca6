import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The consumer group that is named like the topic. */
final class Groups {
  private Groups() {}

  static Consumer<byte[], byte[]> consumer(Call call) {
    var bytes = new ByteArrayDeserializer();
    Map<String, Object> defaults = Map.of("group.id", call.topic(), "enable.auto.commit", false);
    return new KafkaConsumer<>(call.clientConfig(defaults), bytes, bytes);
  }

  static TopicPartition partition(Call call) {
    return new TopicPartition(call.topic(), 0);
  }

  static void committedOffset(Call call) throws IOException {
    try (Consumer<byte[], byte[]> consumer = consumer(call)) {
      OffsetAndMetadata found = consumer.committed(Set.of(partition(call))).get(partition(call));
      if (found != null) {
        call.emit(found.offset());
      }
    }
  }

  /** Emits the failure, if there is one. */
  static void join(Call call) throws IOException, TimeoutException {
    Instant deadline = Instant.now().plusSeconds(60);
    try (Consumer<byte[], byte[]> consumer = consumer(call)) {
      consumer.subscribe(Set.of(call.topic()));
      while (consumer.assignment().isEmpty()) {
        if (Instant.now().isAfter(deadline)) {
          throw new TimeoutException("neither an assignment nor a failure");
        }
        consumer.poll(Duration.ofMillis(50));
      }
    } catch (KafkaException e) {
      call.emit(e.toString());
    }
  }
}
