use super::{About, Level, Rule};
use crate::Fault;

pub const RULE: Rule = &About {
    name: "silent-miss",
    level: Level::Warning,
    text: r#"A reader falls back to a default for a key that no writer sends, or that its row does not have.
Nothing raises: the reader gets the default every time.

## Bad

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

def placed(key, coupon):
    event = {"order_id": key}
    KafkaProducer().send("orders", json.dumps(event).encode())
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders", value_deserializer=json.loads):
    print(message.value.get("id"))  # => warning silent-miss id
```

## Good

`shop/events.py`:
```python
import json
from kafka import KafkaProducer

def placed(key, coupon):
    event = {"order_id": key}
    KafkaProducer().send("orders", json.dumps(event).encode())
```

`billing/consumer.py`:
```python
import json
from kafka import KafkaConsumer

for message in KafkaConsumer("orders", value_deserializer=json.loads):
    print(message.value.get("order_id"))  # => holds order_id
```
"#,
};

/// The same absence as `missing`, met by a reader that has a default.
pub fn fault(missing: Fault) -> Fault {
    Fault { rule: RULE, label: "this always gives the default".to_owned(), ..missing }
}
