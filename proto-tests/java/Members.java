import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.Consumer;

/** Keeps one consumer in the group that is named like the topic, from one call to the next. */
final class Members {
  private static final Map<String, Consumer<?, ?>> BY_TOPIC = new ConcurrentHashMap<>();

  private record Membership(String id, int generation) {}

  private Members() {}

  /** Joins, or joins again, and emits the new generation. */
  static void rebalance(Call call) throws IOException, TimeoutException {
    Consumer<?, ?> consumer = BY_TOPIC.computeIfAbsent(call.topic(), t -> Groups.consumer(call));
    int before = consumer.groupMetadata().generationId();
    consumer.subscribe(Set.of(call.topic()));
    consumer.enforceRebalance();
    Instant deadline = Instant.now().plusSeconds(60);
    while (consumer.groupMetadata().generationId() <= before) {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException("the group stayed at generation " + before);
      }
      consumer.poll(Duration.ofMillis(50));
    }
    var metadata = consumer.groupMetadata();
    call.emit(new Membership(metadata.memberId(), metadata.generationId()));
  }

  /** Unlike a consumer, the admin client does not wait for offsets that are pending. */
  static void listedOffset(Call call) throws ExecutionException, InterruptedException, IOException {
    try (Admin admin = Topics.admin(call)) {
      var offsets = admin.listConsumerGroupOffsets(call.topic()).partitionsToOffsetAndMetadata();
      var found = offsets.get().get(Groups.partition(call));
      if (found != null) {
        call.emit(found.offset());
      }
    }
  }

  static void leave(Call call) {
    BY_TOPIC.remove(call.topic()).close();
  }
}
