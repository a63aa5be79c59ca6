import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** Administers topics. */
final class Topics {
  private record Broker(int id, String address) {}

  private record Partition(Broker leader, List<Integer> replicas, List<Integer> isr) {}

  private Topics() {}

  static void create(Call call) throws ExecutionException, InterruptedException {
    int partitions = call.argument("partitions").asInt();
    NewTopic topic = new NewTopic(call.topic(), Optional.of(partitions), Optional.empty());
    try (Admin admin = admin(call)) {
      admin.createTopics(List.of(topic.configs(call.properties("configs")))).all().get();
      awaitLeaders(admin, call.topic(), partitions);
    }
  }

  static void delete(Call call) throws ExecutionException, InterruptedException {
    try (Admin admin = admin(call)) {
      admin.deleteTopics(List.of(call.topic())).all().get();
    }
  }

  static void setConfig(Call call) throws ExecutionException, InterruptedException {
    ConfigResource topic = new ConfigResource(ConfigResource.Type.TOPIC, call.topic());
    ConfigEntry entry =
        new ConfigEntry(call.argument("key").asText(), call.argument("value").asText());
    AlterConfigOp set = new AlterConfigOp(entry, AlterConfigOp.OpType.SET);
    try (Admin admin = admin(call)) {
      admin.incrementalAlterConfigs(Map.of(topic, Set.of(set))).all().get();
    }
  }

  static void addPartitions(Call call) throws ExecutionException, InterruptedException {
    int total = call.argument("total").asInt();
    try (Admin admin = admin(call)) {
      admin.createPartitions(Map.of(call.topic(), NewPartitions.increaseTo(total))).all().get();
      awaitLeaders(admin, call.topic(), total);
    }
  }

  static void describe(Call call) throws ExecutionException, InterruptedException, IOException {
    for (TopicPartitionInfo info : partitions(call)) {
      Node node = info.leader();
      Broker leader =
          node == null || node.isEmpty()
              ? null
              : new Broker(node.id(), node.host() + ":" + node.port());
      call.emit(new Partition(leader, ids(info.replicas()), ids(info.isr())));
    }
  }

  static void endOffsets(Call call) throws ExecutionException, InterruptedException, IOException {
    try (Admin admin = admin(call)) {
      var ends = admin.listOffsets(ends(call.topic(), partitions(call).size())).all().get();
      for (var end : ends.values()) {
        call.emit(end.offset());
      }
    }
  }

  static List<TopicPartitionInfo> partitions(Call call)
      throws ExecutionException, InterruptedException {
    // If the node that is asked is paused, another is soon tried.
    try (Admin admin = Admin.create(call.clientConfig(Map.of("request.timeout.ms", 1000)))) {
      var topics = admin.describeTopics(List.of(call.topic())).allTopicNames().get();
      return topics.get(call.topic()).partitions();
    }
  }

  /** Only a leader lists offsets, and the client retries until each partition has one. */
  private static void awaitLeaders(Admin admin, String topic, int partitions)
      throws ExecutionException, InterruptedException {
    Instant deadline = Instant.now().plusSeconds(60);
    while (true) {
      try {
        admin.listOffsets(ends(topic, partitions)).all().get();
        return;
      } catch (ExecutionException e) {
        // The controller answers before the brokers have heard of the topic.
        boolean unknown = e.getCause() instanceof UnknownTopicOrPartitionException;
        if (!unknown || Instant.now().isAfter(deadline)) {
          throw e;
        }
      }
    }
  }

  private static Map<TopicPartition, OffsetSpec> ends(String topic, int partitions) {
    return IntStream.range(0, partitions)
        .boxed()
        .collect(Collectors.toMap(p -> new TopicPartition(topic, p), p -> OffsetSpec.latest()));
  }

  private static List<Integer> ids(List<Node> nodes) {
    return nodes.stream().map(Node::id).toList();
  }

  static Admin admin(Call call) {
    return Admin.create(call.clientConfig(Map.of()));
  }
}
