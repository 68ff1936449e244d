//! Python that goes past a bound breaks no read. Each writer here really sends what its reader asks for.

use libtest_mimic::Trial;

use crate::estate::{Estate, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_key_that_each_of_many_branches_sets_is_not_optional,
        a_change_to_a_large_copy_takes_nothing_from_the_original,
        a_key_that_a_late_round_of_a_long_loop_sets_may_be_there,
        a_far_ancestor_may_give_a_class_more_fields,
        a_decorator_that_is_not_run_may_add_keys,
        a_change_deep_inside_a_relayed_message_may_add_keys,
    ]
}

const IMPORTS: &str = "import copy, dataclasses, json\nfrom kafka import KafkaConsumer, KafkaProducer\n";

/// `writer` sends to `crates`, and a reader takes `weight` and then `key` from each message.
#[track_caller]
fn assert_last_read(writer: &str, key: &str, verdict: &str) {
    let reader = format!(
        "{IMPORTS}for message in KafkaConsumer('crates'):\n    crate = json.loads(message.value)\n    \
         print(crate['weight'], crate{key})\n"
    );
    let json = Estate::new([("ship/send.py", format!("{IMPORTS}{writer}")), ("dock/take.py", reader)]).check().json();
    assert_eq!(rows(&json, "findings", &["rule", "field"]), [""; 0]);
    let mut reads = rows(&json, "reads", &["path", "verdict"]);
    reads.retain(|read| read.starts_with("dock/"));
    assert_eq!(
        [&reads[0], &reads[reads.len() - 1]],
        ["dock/take.py holds", &format!("dock/take.py {verdict}")],
        "{json:#}"
    );
}

fn send(payload: &str) -> String {
    format!("    KafkaProducer().send('crates', json.dumps({payload}))\n")
}

fn a_key_that_each_of_many_branches_sets_is_not_optional() {
    let arms: String = (0..12).map(|n| format!("    elif size.fits({n}):\n        crate['class'] = {n}\n")).collect();
    let body =
        format!("    if size.is_none:\n        crate['class'] = -1\n{arms}    else:\n        crate['class'] = 99\n");
    assert_last_read(
        &format!("def send(size):\n    crate = {{'weight': 1}}\n{body}{}", send("crate")),
        "['class']",
        "holds",
    );
}

fn a_change_to_a_large_copy_takes_nothing_from_the_original() {
    let slots: String = (0..300).map(|n| format!("'s{n}': {{}}, ")).collect();
    let writer = format!(
        "def send():\n    crate = {{'weight': 1, {slots} 'label': {{'to': 1}}}}\n    \
         public = copy.deepcopy(crate)\n    del public['label']['to']\n{}",
        send("{'weight': 1, 'label': crate['label'], 'public': public['label']}")
    );
    assert_last_read(&writer, "['label']['to'], crate['public']['from']", "unknown");
}

fn a_key_that_a_late_round_of_a_long_loop_sets_may_be_there() {
    let names = Vec::from_iter((0..150).map(|n| format!("'k{n}'"))).join(", ");
    let writer = format!(
        "import pandas\ndef send():\n    crate = {{'weight': 1}}\n    for name in [{names}]:\n{}        crate[name] = 1\n{}",
        "        pandas.DataFrame({'a': [1], 'b': [name]})\n".repeat(10),
        send("crate")
    );
    assert_last_read(&writer, "['k0']", "holds");
    assert_last_read(&writer, "['k149']", "unknown");
}

fn a_far_ancestor_may_give_a_class_more_fields() {
    let classes: String = (0..20).map(|n| format!("class C{}(C{n}): pass\n", n + 1)).collect();
    let writer = format!(
        "@dataclasses.dataclass\nclass C0:\n    port: int = 0\n{classes}\
         @dataclasses.dataclass\nclass Crate(C20):\n    size: int = 1\ndef send():\n{}",
        send("{'weight': 1, 'crate': dataclasses.asdict(Crate())}")
    );
    assert_last_read(&writer, "['crate']['port']", "holds");
}

fn a_decorator_that_is_not_run_may_add_keys() {
    // To call `outer` runs `second`, which runs `first`, which calls `label` and so needs `stamped`.
    let writer = format!(
        "def stamped(make):\n    return lambda: {{**make(), 'port': 1}}\n\
         @stamped\ndef label():\n    return {{'to': 1}}\n\
         def first(make):\n    made = label()\n    return lambda: made\n\
         @first\ndef inner(): pass\n\
         def second(make):\n    made = inner()\n    return lambda: made\n\
         @second\ndef outer(): pass\n\
         LABEL = outer()\n\
         def send():\n{}",
        send("{'weight': 1, 'label': outer()}")
    );
    assert_last_read(&writer, "['label']['port']", "unknown");
}

fn a_change_deep_inside_a_relayed_message_may_add_keys() {
    let (path, nested) = ("['a']".repeat(11), format!("{}{{}}{}", "{'a': ".repeat(11), "}".repeat(11)));
    let writer = format!(
        "def start():\n    KafkaProducer().send('raw', json.dumps({{'weight': 1, **{nested}}}))\n\
         def relay():\n  for message in KafkaConsumer('raw'):\n    crate = json.loads(message.value)\n    \
         crate{path}['port'] = 1\n{}",
        send("crate")
    );
    assert_last_read(&writer, &format!("{path}['port']"), "unknown");
}
