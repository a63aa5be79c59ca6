import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeFeaturesOptions;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;

/** Tells whether the brokers have finished what a coordinator or the controller set off. */
final class Stability {
  private Stability() {}

  /** Emits for each partition whether its last stable offset has reached its end. */
  static void partitions(Call call) throws ExecutionException, InterruptedException, IOException {
    Map<TopicPartition, OffsetSpec> latest =
        Topics.partitions(call).stream()
            .map(info -> new TopicPartition(call.topic(), info.partition()))
            .collect(Collectors.toMap(partition -> partition, partition -> OffsetSpec.latest()));
    try (Admin admin = Topics.admin(call)) {
      var ends = admin.listOffsets(latest).all().get();
      var committed = new ListOffsetsOptions(IsolationLevel.READ_COMMITTED);
      for (var stable : admin.listOffsets(latest, committed).all().get().entrySet()) {
        call.emit(stable.getValue().offset() >= ends.get(stable.getKey()).offset());
      }
    }
  }

  /** Emits the level that each broker holds to be finalized. */
  static void transactionVersions(Call call)
      throws ExecutionException, InterruptedException, IOException {
    try (Admin admin = Topics.admin(call)) {
      for (Node node : admin.describeCluster().nodes().get()) {
        var result = admin.describeFeatures(new DescribeFeaturesOptions().nodeId(node.id()));
        var features = result.featureMetadata().get().finalizedFeatures();
        call.emit(features.get("transaction.version").maxVersionLevel());
      }
    }
  }
}
