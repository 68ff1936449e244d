import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.annotation.JsonNaming;

class Payloads {
  private static final ObjectMapper MAPPER = new ObjectMapper();

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Owner(String mail, String phone) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Incoming(Integer id, @JsonProperty("userName") String name, String absent, Owner owner) {}

  @JsonIgnoreProperties(ignoreUnknown = true)
  record Strict(@JsonProperty(value = "buyer", required = true) String buyer) {}

  @JsonNaming(PropertyNamingStrategies.SnakeCaseStrategy.class)
  record Outgoing(int id, String userName, @JsonProperty("extra") String more, @JsonIgnore String secret) {}

  static Object read(String key, String body) throws Exception {
    Incoming in = MAPPER.readValue(body, Incoming.class);
    return switch (key) {
      case "id" -> in.id();
      case "userName" -> in.name();
      case "absent" -> in.absent();
      case "mail" -> in.owner().mail();
      case "phone" -> in.owner().phone();
      case "gift" -> MAPPER.readTree(body).get("gift");
      default -> MAPPER.readValue(body, Strict.class);
    };
  }

  static String write(String name) throws Exception {
    return MAPPER.writeValueAsString(new Outgoing(1, name, "m", "s"));
  }
}
