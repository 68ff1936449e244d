use super::{About, Level, Rule};
use crate::{Fault, Related, SeamId, Span};

pub const RULE: Rule = &About {
    name: "optional-key",
    level: Level::Warning,
    text: r#"A reader requires a key that a writer adds to its payload only under a condition. The read raises
on the messages for which the condition was false.

## Bad

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

def placed(key, coupon):
    event = {"order_id": key}
    if coupon:
        event["coupon"] = coupon
    KafkaProducer().send("orders", json.dumps(event).encode())
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders", value_deserializer=json.loads):
    print(message.value["coupon"])  # => warning optional-key coupon
```

## Good

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

def placed(key, coupon):
    event = {"order_id": key}
    if coupon:
        event["coupon"] = coupon
    KafkaProducer().send("orders", json.dumps(event).encode())
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders", value_deserializer=json.loads):
    print(message.value.get("coupon"))  # => holds coupon
```
"#,
};

pub fn fault(field: &str, seam: &SeamId, added: Span) -> Fault {
    Fault {
        rule: RULE,
        message: format!("`{field}` is not in every message on `{seam}`"),
        label: "required here".to_owned(),
        related: vec![Related::new(added, "sent only under a condition")],
        help: Some("test for the key, or read it with `.get`".to_owned()),
    }
}
