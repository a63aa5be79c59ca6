import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.Socket;
import java.util.HashMap;
import java.util.Map;

/**
 * One call from a test. Its arguments are one JSON object. The answer is any number of "item"
 * lines, then an "end" or an "error" line. Bytes travel as base64.
 */
final class Call {
  static final ObjectMapper JSON =
      new ObjectMapper()
          .setPropertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .enable(JsonParser.Feature.ALLOW_COMMENTS)
          .disable(SerializationFeature.FLUSH_AFTER_WRITE_VALUE);

  interface Handler {
    void handle(Call call) throws Exception;
  }

  private final JsonNode arguments;
  private final JsonGenerator out;

  private Call(JsonNode arguments, JsonGenerator out) {
    this.arguments = arguments;
    this.out = out;
  }

  static void serve(Socket socket, Handler handler) {
    try (socket;
        JsonParser in = JSON.createParser(socket.getInputStream());
        JsonGenerator out = JSON.createGenerator(socket.getOutputStream())) {
      new Call(in.readValueAsTree(), out).run(handler);
    } catch (IOException e) {
      System.err.println("The caller hung up: " + e);
    }
  }

  private void run(Handler handler) throws IOException {
    try {
      handler.handle(this);
      writeLine("end", null);
    } catch (Exception e) {
      StringWriter trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      writeLine("error", trace.toString());
    }
  }

  JsonNode argument(String name) {
    return arguments.required(name);
  }

  <T> T argument(String name, Class<T> type) {
    return JSON.convertValue(argument(name), type);
  }

  Map<String, String> properties(String name) {
    return JSON.convertValue(argument(name), new TypeReference<Map<String, String>>() {});
  }

  String topic() {
    return argument("topic").asText();
  }

  /** Settings for one of Apache's clients: the caller's, on top of these defaults. */
  Map<String, Object> clientConfig(Map<String, Object> defaults) {
    Map<String, Object> config = new HashMap<>(defaults);
    config.put("enable.metrics.push", false);
    config.put("retry.backoff.ms", 20);
    config.putAll(properties("client"));
    return config;
  }

  void emit(Object item) throws IOException {
    writeLine("item", item);
  }

  private void writeLine(String kind, Object content) throws IOException {
    out.writeStartObject();
    out.writeObjectField(kind, content);
    out.writeEndObject();
    out.writeRaw('\n');
  }
}
