import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.connect.json.JsonDeserializer;
import org.apache.kafka.connect.json.JsonSerializer;

/**
 * Runs Apache's serializers and deserializers. Floats travel as their bits, so that every NaN
 * survives, and a UUID as its two halves, so that its text is Java's own.
 */
final class Values {
  private static final String TOPIC = "unused";

  private static final Map<String, Type<?>> TYPES =
      Map.of(
          "string", plain(Serdes.String(), String.class),
          "bytes", plain(Serdes.ByteArray(), byte[].class),
          "short", plain(Serdes.Short(), Short.class),
          "integer", plain(Serdes.Integer(), Integer.class),
          "long", plain(Serdes.Long(), Long.class),
          "boolean", plain(Serdes.Boolean(), Boolean.class),
          "json",
              plain(Serdes.serdeFrom(new JsonSerializer(), new JsonDeserializer()), JsonNode.class),
          "float",
              new Type<>(
                  Serdes.Float(),
                  bits -> Float.intBitsToFloat(bits.asInt()),
                  Float::floatToRawIntBits),
          "double",
              new Type<>(
                  Serdes.Double(),
                  bits -> Double.longBitsToDouble(bits.asLong()),
                  Double::doubleToRawLongBits),
          "uuid",
              new Type<>(
                  Serdes.UUID(),
                  halves -> new UUID(halves.get(0).asLong(), halves.get(1).asLong()),
                  id -> new long[] {id.getMostSignificantBits(), id.getLeastSignificantBits()}));

  private record Type<T>(
      Serde<T> serde, Function<JsonNode, T> fromJson, Function<T, Object> toJson) {
    byte[] serialize(JsonNode value) {
      return serde.serializer().serialize(TOPIC, value.isNull() ? null : fromJson.apply(value));
    }

    Object deserialize(byte[] bytes) {
      T value = serde.deserializer().deserialize(TOPIC, bytes);
      return value == null ? null : toJson.apply(value);
    }
  }

  private Values() {}

  static void serialize(Call call) throws IOException {
    Type<?> type = TYPES.get(call.argument("type").asText());
    for (JsonNode value : call.argument("values")) {
      call.emit(type.serialize(value));
    }
  }

  static void deserialize(Call call) throws IOException {
    Type<?> type = TYPES.get(call.argument("type").asText());
    for (byte[] bytes : call.argument("values", byte[][].class)) {
      call.emit(type.deserialize(bytes));
    }
  }

  private static <T> Type<T> plain(Serde<T> serde, Class<T> type) {
    return new Type<>(serde, json -> Call.JSON.convertValue(json, type), value -> value);
  }
}
