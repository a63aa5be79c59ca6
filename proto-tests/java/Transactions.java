import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.FeatureUpdate;
import org.apache.kafka.clients.admin.FeatureUpdate.UpgradeType;
import org.apache.kafka.clients.admin.UpdateFeaturesOptions;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Runs transactions with Apache's producer. The transactional id is the topic's name. */
final class Transactions {
  private enum Ending {
    COMMIT,
    ABORT,
    ABANDON
  }

  private record Transaction(List<Records.Outgoing> records, Long offset, Ending ending) {}

  private Transactions() {}

  static void run(Call call) throws ExecutionException, InterruptedException {
    var bytes = new ByteArraySerializer();
    Map<String, Object> config = call.clientConfig(Map.of("transactional.id", call.topic()));
    Producer<byte[], byte[]> producer = new KafkaProducer<>(config, bytes, bytes);
    try {
      producer.initTransactions();
      for (Transaction transaction : call.argument("transactions", Transaction[].class)) {
        run(call, producer, transaction);
      }
    } finally {
      // Given time, it would abort what is open.
      producer.close(Duration.ZERO);
    }
  }

  private static void run(Call call, Producer<byte[], byte[]> producer, Transaction transaction)
      throws ExecutionException, InterruptedException {
    producer.beginTransaction();
    for (Records.Outgoing record : transaction.records()) {
      producer.send(Records.toApache(call.topic(), record)).get();
    }
    if (transaction.offset() != null) {
      var offsets = Map.of(Groups.partition(call), new OffsetAndMetadata(transaction.offset()));
      try (Consumer<byte[], byte[]> consumer = Groups.consumer(call)) {
        producer.sendOffsetsToTransaction(offsets, consumer.groupMetadata());
      }
    }
    if (transaction.ending() == Ending.COMMIT) {
      producer.commitTransaction();
    } else if (transaction.ending() == Ending.ABORT) {
      producer.abortTransaction();
    }
  }

  static void setVersion(Call call) throws ExecutionException, InterruptedException {
    short version = call.argument("version").shortValue();
    UpgradeType direction = version < 2 ? UpgradeType.SAFE_DOWNGRADE : UpgradeType.UPGRADE;
    var update = Map.of("transaction.version", new FeatureUpdate(version, direction));
    try (Admin admin = Topics.admin(call)) {
      admin.updateFeatures(update, new UpdateFeaturesOptions()).all().get();
    }
  }
}
