//! What the evaluator reuses from one call for another: summaries, scouts' results, dead ends and idle decorators.
//! Each has a test that the work is left out, and tests of what must keep two calls apart.

use libtest_mimic::Trial;

use crate::estate::{Estate, ORDERS, rows};
use crate::incremental::analyse;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_call_that_runs_a_query_is_walked_once,
        calls_with_other_strings_are_not_alike,
        calls_after_other_changes_to_a_module_are_not_alike,
        a_call_whose_error_is_handled_is_not_like_one_whose_is_not,
        a_repeated_query_sees_its_callers_temporary_table,
        each_call_gets_a_result_of_its_own,
        a_repeated_call_changes_what_it_is_handed,
        a_repeated_call_leaves_its_rows_in_the_module,
        a_call_that_reads_its_callers_rows_is_walked_for_each,
        a_queue_gives_the_rows_of_its_last_statement,
        a_slice_of_a_modules_results_may_hold_the_last_rows,
        a_handler_that_calls_a_function_which_raises_does_not_go_on,
        a_statement_that_waits_in_one_branch_is_still_run,
        a_wrapper_that_reconnects_has_one_connection,
        a_copy_of_a_row_that_either_of_two_clients_gave_is_closed,
        a_dead_end_is_walked_once,
        a_dead_end_reads_each_callers_message,
        a_dead_end_runs_a_later_callers_query,
        a_decorator_that_changes_nothing_is_not_run_again,
        a_decorator_that_registers_is_always_run,
        a_scout_does_not_reuse_a_walk_that_a_string_steered,
    ]
}

/// Enough steps to make a function worth a summary.
const WORK: &str = "    work = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]\n";
const CONNECT: &str = "import psycopg2\ndef run(sql):\n    psycopg2.connect().cursor().execute(sql)\n";
const SEND: &str = "import json\nfrom kafka import KafkaProducer\ndef send(topic, body):\n    KafkaProducer().send(topic, json.dumps(body))\n";

/// A wrapper that queues statements, and is one instance for the whole program.
const QUEUE: &str = "
import psycopg2
class Queue:
    def __init__(self):
        self.waiting, self.results, self.conn, self.depth = [], [], None, 0
    def connect(self):
        if self.conn is not None and self.conn.closed == 0:
            return
        self.conn = psycopg2.connect()
    def add(self, sql):
        self.depth += 1
        self.waiting.append((sql, None))
    def flush(self):
        self.connect()
        cur = self.conn.cursor()
        for sql, args in self.waiting:
            cur.execute(sql, args)
            self.results.append(cur.fetchall())
        self.waiting = []
        return self.results
DB = Queue()
def reset():
    global DB
    DB = Queue()
";

fn walked(app: &str) -> usize {
    analyse([ORDERS, ("app.py", app)]).effort().calls_walked()
}

fn callers(count: usize, body: &str) -> String {
    (0..count).map(|n| format!("def caller{n}(order):\n    {body}\n")).collect()
}

fn reads(app: &str) -> Vec<String> {
    rows(&Estate::new([ORDERS, ("app.py", app)]).check().json(), "reads", &["seam", "field", "verdict"])
}

/// The verdict on one key of a topic that `writer` sends to.
fn verdict(writer: &str, topic: &str, key: &str) -> Vec<String> {
    let reader = format!(
        "import json\nfrom kafka import KafkaConsumer\nfor one in KafkaConsumer('{topic}'):\n    json.loads(one.value)['{key}']\n"
    );
    let estate = Estate::new([("ship/send.py", format!("{SEND}{writer}")), ("dock/take.py", reader)]);
    rows(&estate.check().json(), "reads", &["verdict"])
}

fn a_call_that_runs_a_query_is_walked_once() {
    let app = |count| {
        format!(
            "{CONNECT}def touch(id):\n{WORK}    run('SELECT id FROM orders')\n{}",
            callers(count, "touch(order.id)")
        )
    };
    assert_eq!(walked(&app(2)), walked(&app(40)));
    assert_eq!(reads(&app(40)), ["table:public.orders id holds"]);
}

fn calls_with_other_strings_are_not_alike() {
    let app = format!(
        "{CONNECT}def pick(column):\n{WORK}    run(f'SELECT {{column}} FROM orders')\ndef a():\n    pick('id')\ndef b():\n    pick('total')\n"
    );
    assert_eq!(reads(&app), ["table:public.orders id holds", "table:public.orders total broken"]);
}

fn calls_after_other_changes_to_a_module_are_not_alike() {
    let app = format!(
        "{CONNECT}class Options:\n    def __init__(self):\n        self.column = 'id'\nOPTIONS = Options()\n\
         def pick():\n{WORK}    run(f'SELECT {{OPTIONS.column}} FROM orders')\n\
         def a():\n    pick()\ndef b():\n    OPTIONS.column = 'total'\n    pick()\n"
    );
    assert_eq!(reads(&app), ["table:public.orders id holds", "table:public.orders total broken"]);
}

fn a_call_whose_error_is_handled_is_not_like_one_whose_is_not() {
    let app = format!(
        "{CONNECT}def pick():\n{WORK}    run('SELECT total FROM orders')\n\
         def a():\n    try:\n        pick()\n    except UndefinedColumn:\n        pass\n"
    );
    assert_eq!(reads(&app), ["table:public.orders total unknown"]);
    assert_eq!(reads(&format!("{app}def b():\n    pick()\n")), ["table:public.orders total broken"]);
}

fn a_repeated_query_sees_its_callers_temporary_table() {
    let app = format!(
        "{CONNECT}def pick():\n{WORK}    run('SELECT weight FROM crates')\n\
         def a():\n    run('CREATE TEMP TABLE crates (weight int)')\n    pick()\n    run('DROP TABLE crates')\n    \
         run('CREATE TEMP TABLE crates (port int)')\n    pick()\n"
    );
    let json = Estate::new([("app.py", app)]).check().json();
    assert_eq!(rows(&json, "reads", &["field", "verdict"]), ["weight broken"]);
}

fn each_call_gets_a_result_of_its_own() {
    let writer = format!(
        "def label(id):\n{WORK}    return {{'id': id}}\n\
         def both(order):\n    send('seen', {{}})\n    one, other = label(order.a), label(order.b)\n    one['port'] = 1\n    \
         send('ports', one)\n    send('crates', other)\n"
    );
    assert_eq!(verdict(&writer, "ports", "port"), ["holds"]);
    assert_eq!(verdict(&writer, "crates", "port"), ["broken"]);
}

fn a_repeated_call_changes_what_it_is_handed() {
    let writer = format!(
        "def stamp(body):\n{WORK}    body['port'] = 1\ndef empty():\n    return {{}}\n\
         def both():\n    send('seen', {{}})\n    one, other = empty(), empty()\n    stamp(one)\n    stamp(other)\n    send('crates', other)\n"
    );
    assert_eq!(verdict(&writer, "crates", "port"), ["holds"]);
}

fn a_repeated_call_leaves_its_rows_in_the_module() {
    let app = format!(
        "{QUEUE}def load():\n{WORK}    DB.add('SELECT id FROM orders')\n    DB.flush()\n\
         def a():\n    load()\n    load()\n    load()\n\
         def b():\n    load()\n    DB.add('SELECT 1 AS one')\n    DB.flush()\n    load()\n    return DB.results[-1][0]['one']\n"
    );
    let json = Estate::new([ORDERS, ("app.py", app.as_str())]).check().json();
    assert_eq!(rows(&json, "findings", &["field"]), ["one"]);
}

fn a_call_that_reads_its_callers_rows_is_walked_for_each() {
    let caller =
        |name: &str, list: &str| format!("def {name}():\n    DB.add('SELECT {list}')\n    DB.flush()\n    show()\n");
    let show = format!("def show():\n{WORK}    print(DB.results[-1][0]['one'])\n");
    let app = format!("{QUEUE}{show}{}{}", caller("a", "1 AS one, 2"), caller("b", "2 AS two, 1"));
    assert_eq!(rows(&Estate::new([("app.py", app)]).check().json(), "findings", &["field"]), ["one"]);
}

fn a_queue_gives_the_rows_of_its_last_statement() {
    let app = format!(
        "{QUEUE}def show(ids):\n    for id in ids:\n        DB.add('SELECT 1 AS one')\n    DB.add('SELECT id FROM orders')\n    \
         row = DB.flush()[-1][0]\n    return row['id'], row['one']\n"
    );
    let json = Estate::new([ORDERS, ("app.py", app.as_str())]).check().json();
    assert_eq!(rows(&json, "reads", &["field", "verdict"]), ["id holds", "id holds", "one broken"]);
}

fn a_slice_of_a_modules_results_may_hold_the_last_rows() {
    let show = "def show():\n    DB.add('SELECT id FROM orders')\n    for rows in DB.flush()[1:]:\n        print(rows[0]['id'])\n";
    assert_eq!(reads(&format!("{QUEUE}{show}")), ["table:public.orders id holds", "table:public.orders id holds"]);
}

fn a_handler_that_calls_a_function_which_raises_does_not_go_on() {
    let app = "import psycopg2\ndef fail(error):\n    print(error)\n    raise ValueError(error)\n\
               def show():\n    cur = psycopg2.connect().cursor()\n    cur.execute('SELECT 1 AS one')\n    \
               try:\n        cur.execute('SELECT id FROM orders')\n    except Exception as error:\n        fail(error)\n    \
               return cur.fetchone()['id']\n";
    assert_eq!(reads(app), ["table:public.orders id holds", "table:public.orders id holds"]);
}

fn a_statement_that_waits_in_one_branch_is_still_run() {
    let app = format!(
        "{QUEUE}def show(is_early):\n    if is_early:\n        DB.add('SELECT id FROM orders')\n        DB.flush()\n    \
         else:\n        DB.add('SELECT total FROM orders')\n    DB.flush()\n"
    );
    let json = Estate::new([ORDERS, ("app.py", app.as_str())]).check().json();
    let fields = rows(&json, "reads", &["field"]);
    assert!(fields.contains(&"id".to_owned()) && fields.contains(&"total".to_owned()), "{fields:?}");
}

fn a_wrapper_that_reconnects_has_one_connection() {
    let rounds = "    DB.add('SELECT id FROM orders')\n    DB.flush()\n".repeat(120);
    let analysis = analyse([ORDERS, ("app.py", format!("{QUEUE}def show():\n{rounds}").as_str())]);
    assert_eq!(analysis.estate().summary().holds, 120);
    // Each query is added, flushed and connected for once.
    assert!((360..380).contains(&analysis.effort().calls_walked()), "{}", analysis.effort().calls_walked());
    assert!(!analysis.effort().bounds_reached().any(|(name, _)| matches!(name, "alternatives" | "choices")));
}

fn a_copy_of_a_row_that_either_of_two_clients_gave_is_closed() {
    let app = "from google.cloud import bigquery\ndef fetch(given):\n    client = given or bigquery.Client()\n    \
               return [dict(row) for row in client.query('SELECT 1 AS one').result()]\n\
               def show():\n    for row in fetch(bigquery.Client()):\n        row['two']\n";
    assert_eq!(rows(&Estate::new([("app.py", app)]).check().json(), "reads", &["field", "verdict"]), ["two broken"]);
}

fn a_dead_end_is_walked_once() {
    let app = |count| {
        let guard = "def describe(text):\n    return text + '!'\n\
                     def guard(order, text):\n    if order.is_lost:\n        raise ValueError(describe(text))\n";
        format!("{guard}{}", callers(count, "guard(order, 'lost')"))
    };
    // `guard` is walked for each caller, and `describe` is not.
    assert_eq!(walked(&app(12)) - walked(&app(2)), 10);
}

fn a_dead_end_reads_each_callers_message() {
    let reader = "import json\nfrom kafka import KafkaConsumer\n\
                  def guard(body, is_lost):\n    if is_lost:\n        raise ValueError(body['port'])\n\
                  def idle(body, is_lost):\n    guard(body, is_lost)\n\
                  def take(is_lost):\n    for one in KafkaConsumer('crates'):\n        guard(json.loads(one.value), is_lost)\n";
    let estate = Estate::new([
        ("ship/send.py", format!("{SEND}send('crates', {{'id': 1}})\n").as_str()),
        ("dock/take.py", reader),
    ]);
    assert_eq!(rows(&estate.check().json(), "reads", &["field", "verdict"]), ["port broken"]);
}

fn a_dead_end_runs_a_later_callers_query() {
    let app = "def give_up(it, note):\n    it.execute(note)\n    raise ValueError()\n\
               def a(job):\n    give_up(job, job.note)\ndef b(job):\n    give_up(job, 'SELECT total FROM orders')\n";
    assert_eq!(reads(app), ["table:public.orders total broken"]);
}

fn a_decorator_that_changes_nothing_is_not_run_again() {
    let app = |count| {
        let functions: String = (0..count).map(|n| format!("@typed({n})\ndef f{n}():\n    pass\nf{n}()\n")).collect();
        format!("import checks\ndef typed(kind):\n    return checks.make(kind)\n{functions}")
    };
    assert_eq!(walked(&app(15)) - walked(&app(5)), 10);
}

fn a_decorator_that_registers_is_always_run() {
    let handlers: String =
        (0..5).map(|n| format!("@on('kind{n}')\ndef handle{n}(body):\n    return body['key{n}']\n")).collect();
    let reader = format!(
        "import json\nfrom kafka import KafkaConsumer\nTABLE = {{}}\n\
         def on(kind):\n    def add(function):\n        TABLE[kind] = function\n    return add\n{handlers}\
         def take():\n    for one in KafkaConsumer('crates'):\n        body = json.loads(one.value)\n        TABLE[body['kind']](body)\n"
    );
    let writer = format!("{SEND}send('crates', {{'kind': 'kind4', 'key4': 1}})\n");
    let json = Estate::new([("ship/send.py", writer), ("dock/take.py", reader)]).check().json();
    assert!(rows(&json, "reads", &["field", "verdict"]).contains(&"key4 holds".to_owned()));
}

fn a_scout_does_not_reuse_a_walk_that_a_string_steered() {
    let idle = "    body = body\n".repeat(300);
    let writer = |test: &str| {
        format!(
            "WAYS = {{'now': send, 'never': print}}\ndef emit(way, body):\n{idle}    {test}\n\
             def first():\n    emit('now', {{'id': 1}})\ndef second():\n    emit('never', {{'id': 1}})\n\
             def third():\n    emit('now', {{'id': 1, 'port': 1}})\n"
        )
    };
    for test in ["if way == 'now':\n        send('crates', body)", "WAYS[way]('crates', body)"] {
        let reader = "import json\nfrom kafka import KafkaConsumer\nfor one in KafkaConsumer('crates'):\n    json.loads(one.value).get('port')\n";
        let estate =
            Estate::new([("ship/send.py", format!("{SEND}{}", writer(test)).as_str()), ("dock/take.py", reader)]);
        assert_eq!(rows(&estate.check().json(), "reads", &["verdict"]), ["holds"], "{test}");
    }
}
