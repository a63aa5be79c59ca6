import franker.connect.HeaderTimestampExtractor;
import io.confluent.connect.storage.errors.PartitionException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.connect.data.Field;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.sink.SinkRecord;

/** Describes a record that reached a task, with every type, as {@code delivery.rs} does. */
final class Delivery {
  private Delivery() {}

  static Map<String, Object> describe(SinkRecord record, Map<String, String> settings) {
    List<Object> headers = new ArrayList<>();
    for (Header header : record.headers()) {
      headers.add(List.of(header.key(), data(header.schema(), header.value())));
    }
    return Map.of(
        "topic", record.topic(),
        "key", data(record.keySchema(), record.key()),
        "value", data(record.valueSchema(), record.value()),
        "headers", headers,
        "time", time(record, settings));
  }

  private static Object time(SinkRecord record, Map<String, String> settings) {
    HeaderTimestampExtractor extractor = new HeaderTimestampExtractor();
    extractor.configure(Map.copyOf(settings));
    boolean isReached = record.value() != null && record.topic().equals(settings.get("topics"));
    try {
      return isReached ? extractor.extract(record) : "none";
    } catch (PartitionException e) {
      return "none";
    }
  }

  private static List<Object> data(Schema schema, Object value) {
    return Arrays.asList(schema == null ? null : schema(schema), value(value));
  }

  private static List<Object> schema(Schema schema) {
    List<Object> fields = new ArrayList<>();
    if (schema.type() == Schema.Type.STRUCT) {
      schema.fields().forEach(field -> fields.add(List.of(field.name(), schema(field.schema()))));
    }
    Object fallback = value(schema.defaultValue());
    return Arrays.asList(schema.type().name(), schema.name(), schema.isOptional(), fallback, fields);
  }

  private static Object value(Object value) {
    Map<String, Object> members = new TreeMap<>();
    if (value instanceof Struct struct) {
      for (Field field : struct.schema().fields()) {
        members.put(field.name(), value(struct.getWithoutDefault(field.name())));
      }
      return members;
    }
    if (value instanceof Map<?, ?> map) {
      map.forEach((key, member) -> members.put(single(key), value(member)));
      return members;
    }
    return value instanceof List<?> list ? list.stream().map(Delivery::value).toList() : single(value);
  }

  private static String single(Object value) {
    if (value == null) {
      return "null";
    }
    Object detail = value;
    if (value instanceof Date date) {
      detail = date.getTime();
    } else if (value instanceof Float || value instanceof Double) {
      // Adding zero hides the sign of a zero, which Jackson's decimals lack.
      detail = Double.doubleToLongBits(((Number) value).doubleValue() + 0.0);
    } else if (value instanceof byte[] bytes) {
      detail = Arrays.toString(bytes);
    } else if (value instanceof BigDecimal decimal) {
      detail = decimal.unscaledValue() + " " + decimal.scale();
    } else if (value instanceof List || value instanceof Map) {
      return "container";
    }
    return value.getClass().getSimpleName() + " " + detail;
  }
}
