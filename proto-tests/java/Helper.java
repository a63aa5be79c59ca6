import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Offers Apache's client to the tests on a loopback port: one connection and thread a call. */
public final class Helper {
  private Helper() {}

  public static void main(String[] args) throws IOException {
    try (ServerSocket server = new ServerSocket(0, 0, InetAddress.getByName("127.0.0.1"))) {
      System.out.println("Helper listens on " + server.getLocalSocketAddress());
      while (true) {
        Socket socket = server.accept();
        new Thread(() -> Call.serve(socket, Helper::dispatch)).start();
      }
    }
  }

  private static void dispatch(Call call) throws Exception {
    String op = call.argument("op").asText();
    switch (op) {
      case "create_topic" -> Topics.create(call);
      case "delete_topic" -> Topics.delete(call);
      case "set_topic_config" -> Topics.setConfig(call);
      case "add_partitions" -> Topics.addPartitions(call);
      case "describe_topic" -> Topics.describe(call);
      case "end_offsets" -> Topics.endOffsets(call);
      case "deny_writes" -> Limits.denyWrites(call);
      case "set_produce_quota" -> Limits.setProduceQuota(call);
      case "add_scram_user" -> Access.addScramUser(call);
      case "allow" -> Access.allow(call);
      case "consume" -> Records.consume(call);
      case "produce" -> Records.produce(call);
      case "transact" -> Transactions.run(call);
      case "set_transaction_version" -> Transactions.setVersion(call);
      case "committed_offset" -> Groups.committedOffset(call);
      case "join_group" -> Groups.join(call);
      case "partition_keys" -> Records.partitionKeys(call);
      case "batches" -> Batches.list(call);
      case "serialize" -> Values.serialize(call);
      case "deserialize" -> Values.deserialize(call);
      case "rebalance" -> Members.rebalance(call);
      case "leave_group" -> Members.leave(call);
      case "listed_offset" -> Members.listedOffset(call);
      case "stable_partitions" -> Stability.partitions(call);
      case "transaction_versions" -> Stability.transactionVersions(call);
      case "avro" -> Formats.avro(call);
      case "connect_json" -> Formats.connectJson(call);
      case "format_times" -> Formats.times(call);
      case "schema" -> Protocol.schema(call);
      case "errors" -> Protocol.errors(call);
      default -> throw new IllegalArgumentException("no such operation: " + op);
    }
  }
}
