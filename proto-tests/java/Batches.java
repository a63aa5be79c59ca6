import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.RequestHeader;

/**
 * Shows batches as the broker stores them, which the consumer hides. It fetches them, so that it
 * works with a broker whose files are out of reach.
 */
final class Batches {
  /** The newest that Kafka 2.4 has. */
  private static final short FETCH_VERSION = 11;

  private static final int FETCH_BYTES = 8 << 20;

  private record Stored(
      long baseOffset,
      int records,
      int size,
      String codec,
      long maxTimestamp,
      long producerId,
      short producerEpoch,
      int baseSequence) {}

  private Batches() {}

  static void list(Call call) throws ExecutionException, InterruptedException, IOException {
    var partition = new TopicPartition(call.topic(), call.argument("partition").asInt());
    Node leader = Topics.partitions(call).get(partition.partition()).leader();
    try (Socket socket = new Socket(leader.host(), leader.port())) {
      long offset = 0;
      FetchResponseData.PartitionData fetched;
      do {
        fetched = fetch(socket, partition, offset);
        for (RecordBatch batch : FetchResponse.recordsOrFail(fetched).batches()) {
          batch.ensureValid();
          call.emit(describe(batch));
          offset = batch.nextOffset();
        }
      } while (offset < fetched.highWatermark());
    }
  }

  private static Stored describe(RecordBatch batch) {
    return new Stored(
        batch.baseOffset(),
        batch.countOrNull(),
        batch.sizeInBytes(),
        batch.compressionType().name,
        batch.maxTimestamp(),
        batch.producerId(),
        batch.producerEpoch(),
        batch.baseSequence());
  }

  private static FetchResponseData.PartitionData fetch(
      Socket socket, TopicPartition partition, long offset) throws IOException {
    var wanted =
        new FetchRequest.PartitionData(Uuid.ZERO_UUID, offset, -1, FETCH_BYTES, Optional.empty());
    var header = new RequestHeader(ApiKeys.FETCH, FETCH_VERSION, "batches", 0);
    ByteBuffer request =
        FetchRequest.Builder.forConsumer(FETCH_VERSION, 0, 0, Map.of(partition, wanted))
            .build(FETCH_VERSION)
            .serializeWithHeader(header);
    ByteBuffer answer = exchange(socket, request);
    var response = (FetchResponse) AbstractResponse.parseResponse(answer, header);
    var fetched = response.responseData(Map.of(), FETCH_VERSION).get(partition);
    Errors.forCode(fetched.errorCode()).maybeThrow();
    return fetched;
  }

  private static ByteBuffer exchange(Socket socket, ByteBuffer request) throws IOException {
    var out = new DataOutputStream(socket.getOutputStream());
    out.writeInt(request.remaining());
    Channels.newChannel(out).write(request);
    var in = new DataInputStream(socket.getInputStream());
    return ByteBuffer.wrap(in.readNBytes(in.readInt()));
  }
}
