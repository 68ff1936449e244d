import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.core.KafkaTemplate;

class Wire {
  private KafkaTemplate<String, String> template;
  private String key;

  @KafkaListener(topics = {"in"})
  void consume(String body) throws Exception {
    Payloads.read(key, body);
  }

  void produce(String name) throws Exception {
    template.send("out", name, Payloads.write(name));
  }
}
