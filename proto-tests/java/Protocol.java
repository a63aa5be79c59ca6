import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.common.protocol.Errors;

/** Apache's own account of the protocol, from the kafka-clients jar. */
final class Protocol {
  private Protocol() {}

  static void schema(Call call) throws IOException {
    String path = "/common/message/" + call.argument("message").asText() + ".json";
    try (InputStream schema = Errors.class.getResourceAsStream(path)) {
      call.emit(Call.JSON.readTree(Objects.requireNonNull(schema, "the jar has no " + path)));
    }
  }

  static void errors(Call call) throws IOException {
    for (Errors error : Errors.values()) {
      call.emit(List.of(error.code(), error.name()));
    }
  }
}
