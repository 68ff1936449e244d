use super::{About, Level, Rule};
use crate::{Fault, Related, SeamId, Span};

pub const RULE: Rule = &About {
    name: "missing-key",
    level: Level::Error,
    text: r#"A reader requires a key that one writer, or one branch of a writer, never sends, in a message that
can reach the read. Each writer is checked alone: one that lacks the key is enough.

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
    print(message.value["id"])  # => error missing-key id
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
    print(message.value["order_id"])  # => holds order_id
```
"#,
};

/// `lacking` has the place of each payload without the key, and `keys` are the first one's.
pub fn fault(field: &str, seam: &SeamId, lacking: &[Span], others_send_it: bool, keys: &[&str]) -> Fault {
    let who = if others_send_it { "not every writer of" } else { "no writer of" };
    Fault {
        rule: RULE,
        message: format!("{who} `{seam}` sends `{field}`"),
        label: "required here".to_owned(),
        related: lacking.iter().map(|span| Related::new(*span, format!("sent without {field}"))).collect(),
        help: super::offer(field.rsplit('.').next().unwrap_or(field), keys, "key"),
    }
}

/// For a key inside a JSON column, which `field` spells with that column's name. `is_filtered` says that only rows
/// which the query turns away have it.
pub fn in_column(field: &str, seam: &SeamId, is_filtered: bool, related: Vec<Related>, keys: &[&str]) -> Fault {
    let rows = if is_filtered { " in the rows that this query takes" } else { "" };
    Fault {
        related,
        message: format!("no writer of table `{}` stores `{field}`{rows}", seam.name()),
        ..fault(field, seam, &[], false, keys)
    }
}
