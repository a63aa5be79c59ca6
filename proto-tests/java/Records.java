import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Writes and reads records with Apache's producer and consumer. */
final class Records {
  /** How long a read may go without progress. */
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private static final Duration POLL = Duration.ofMillis(50);

  private record Header(String key, byte[] value) {}

  private record Content(byte[] key, byte[] value, List<Header> headers) {}

  record Outgoing(Integer partition, Long timestamp, Content content) {}

  private record Acknowledged(int partition, long offset, long timestamp) {}

  private record Consumed(
      int partition, long offset, long timestamp, String timestampType, Content content) {}

  private Records() {}

  static void produce(Call call) throws ExecutionException, InterruptedException, IOException {
    var bytes = new ByteArraySerializer();
    List<Future<RecordMetadata>> sends = new ArrayList<>();
    try (Producer<byte[], byte[]> producer =
        new KafkaProducer<>(call.clientConfig(Map.of()), bytes, bytes)) {
      for (Outgoing record : call.argument("records", Outgoing[].class)) {
        sends.add(producer.send(toApache(call.topic(), record)));
      }
    }
    for (Future<RecordMetadata> send : sends) {
      RecordMetadata metadata = send.get();
      call.emit(new Acknowledged(metadata.partition(), metadata.offset(), metadata.timestamp()));
    }
  }

  static void partitionKeys(Call call) throws IOException {
    int partitions = call.argument("partitions").asInt();
    for (byte[] key : call.argument("keys", byte[][].class)) {
      call.emit(BuiltInPartitioner.partitionForKey(key, partitions));
    }
  }

  /** Reads every partition to its end, and on until there have been "at_least" records. */
  static void consume(Call call) throws IOException, TimeoutException {
    Map<String, Object> defaults =
        Map.of(
            "allow.auto.create.topics", false,
            // A log that is cut short under the reader is an error, not a reason to jump.
            "auto.offset.reset", "none",
            // Closing waits for the last fetch.
            "fetch.max.wait.ms", 10,
            "max.poll.records", 10_000);
    var bytes = new ByteArrayDeserializer();
    try (Consumer<byte[], byte[]> consumer =
        new KafkaConsumer<>(call.clientConfig(defaults), bytes, bytes)) {
      Map<TopicPartition, Long> ends = assignFromBeginning(consumer, call.topic());
      long missing = call.argument("at_least").asLong();
      Instant deadline = Instant.now().plus(PATIENCE);
      while (missing > 0 || !reached(consumer, ends)) {
        var records = consumer.poll(POLL);
        for (ConsumerRecord<byte[], byte[]> record : records) {
          call.emit(fromApache(record));
        }
        missing -= records.count();
        if (!records.isEmpty()) {
          deadline = Instant.now().plus(PATIENCE);
        } else if (Instant.now().isAfter(deadline)) {
          throw new TimeoutException(
              "no record for " + PATIENCE + "; missing: " + missing + ", end offsets: " + ends);
        }
      }
    }
  }

  /** Returns the end offsets. */
  private static Map<TopicPartition, Long> assignFromBeginning(
      Consumer<?, ?> consumer, String topic) {
    List<TopicPartition> partitions =
        consumer.partitionsFor(topic).stream()
            .map(info -> new TopicPartition(topic, info.partition()))
            .toList();
    if (partitions.isEmpty()) {
      throw new IllegalStateException("topic '" + topic + "' does not exist");
    }
    consumer.assign(partitions);
    consumer.seekToBeginning(partitions);
    return consumer.endOffsets(partitions);
  }

  private static boolean reached(Consumer<?, ?> consumer, Map<TopicPartition, Long> ends) {
    return ends.entrySet().stream().allMatch(e -> consumer.position(e.getKey()) >= e.getValue());
  }

  static ProducerRecord<byte[], byte[]> toApache(String topic, Outgoing record) {
    Content content = record.content();
    var converted =
        new ProducerRecord<>(
            topic, record.partition(), record.timestamp(), content.key(), content.value());
    content.headers().forEach(header -> converted.headers().add(header.key(), header.value()));
    return converted;
  }

  private static Consumed fromApache(ConsumerRecord<byte[], byte[]> record) {
    List<Header> headers =
        Arrays.stream(record.headers().toArray()).map(h -> new Header(h.key(), h.value())).toList();
    return new Consumed(
        record.partition(),
        record.offset(),
        record.timestamp(),
        record.timestampType().name,
        new Content(record.key(), record.value(), headers));
  }
}
