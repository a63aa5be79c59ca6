import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;
import org.apache.kafka.connect.transforms.Transformation;
import org.joda.time.DateTimeZone;
import org.joda.time.format.DateTimeFormat;
import org.joda.time.format.ISODateTimeFormat;

/** Answers a file of cases with Connect's own classes and Joda-Time. */
final class ConnectClasses {
  private ConnectClasses() {}

  /** The arguments are the kind of case, the file to read, and the file to write. */
  public static void main(String[] args) throws IOException, ReflectiveOperationException {
    Locale.setDefault(Locale.US);
    ObjectMapper json = new ObjectMapper();
    List<Object> answers = new ArrayList<>();
    for (JsonNode test : json.readTree(new File(args[1]))) {
      Map<String, String> settings = new HashMap<>();
      test.get("settings").properties().forEach(e -> settings.put(e.getKey(), e.getValue().asText()));
      String zone = test.get("zone").asText();
      TimeZone.setDefault(TimeZone.getTimeZone(zone));
      try {
        answers.add(
            switch (args[0]) {
              case "deliver" -> Delivery.describe(transform(convert(test, settings), settings), settings);
              case "directory" -> directory(test.get("timestamp").asLong(), settings);
              default -> ISODateTimeFormat.dateTimeParser().withZone(DateTimeZone.forID(zone))
                  .parseMillis(json.readTree(test.get("value").asText()).get("at").asText());
            });
      } catch (RuntimeException e) {
        answers.add(e.getClass().getName());
      }
    }
    json.writeValue(new File(args[2]), answers);
  }

  private static String directory(long time, Map<String, String> settings) {
    DateTimeZone zone = DateTimeZone.forID(settings.get("timezone"));
    long duration = Long.parseLong(settings.get("partition.duration.ms"));
    long start = zone.convertLocalToUTC(zone.convertUTCToLocal(time) / duration * duration, false);
    // As in the sink, the whole setting is taken for a language.
    @SuppressWarnings("deprecation")
    Locale locale = new Locale(settings.get("locale"));
    return DateTimeFormat.forPattern(settings.get("path.format")).withZone(zone).withLocale(locale).print(start);
  }

  private static SinkRecord convert(JsonNode test, Map<String, String> settings) {
    JsonConverter converter = new JsonConverter();
    converter.configure(section(settings, "value.converter."), false);
    SchemaAndValue value = converter.toConnectData("t", bytes(test.get("value")));
    Schema keys = Schema.OPTIONAL_STRING_SCHEMA;
    SinkRecord record =
        new SinkRecord("t.x", 0, keys, null, value.schema(), value.value(), 0, test.get("timestamp").asLong(), null);
    record.headers().add("at", new SimpleHeaderConverter().toConnectHeader("t", "at", bytes(test.get("header"))));
    return record;
  }

  private static SinkRecord transform(SinkRecord record, Map<String, String> settings)
      throws ReflectiveOperationException {
    for (String alias : settings.getOrDefault("transforms", "").split(",")) {
      if (!alias.isEmpty()) {
        Map<String, String> own = section(settings, "transforms." + alias + ".");
        @SuppressWarnings("unchecked")
        Transformation<SinkRecord> transform =
            (Transformation<SinkRecord>) Class.forName(own.get("type")).getConstructor().newInstance();
        transform.configure(own);
        record = transform.apply(record);
      }
    }
    return record;
  }

  private static Map<String, String> section(Map<String, String> settings, String prefix) {
    Map<String, String> section = new HashMap<>();
    settings.forEach(
        (key, value) -> {
          if (key.startsWith(prefix)) {
            section.put(key.substring(prefix.length()), value);
          }
        });
    return section;
  }

  private static byte[] bytes(JsonNode text) {
    return text.isNull() ? null : text.asText().getBytes(StandardCharsets.UTF_8);
  }
}
