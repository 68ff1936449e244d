//! Jobs and task ids beyond `check`, and what a bound cuts off.

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, Run, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_job_and_the_keys_in_its_arguments_are_proved,
        the_id_of_a_task_and_the_results_of_a_mapped_one_are_proved,
        a_second_consumer_that_a_bound_cuts_off_is_unknown,
    ]
}

fn a_job_and_the_keys_in_its_arguments_are_proved() {
    let estate = Estate::new([
        ("press/jobs.py", "def bind(order):\n    print(order['title'])\n"),
        (
            "shop/orders.py",
            "from rq import Queue\nfrom press.jobs import bind\ndef order():\n    Queue().enqueue(bind, {'title': 'Emma'})\n",
        ),
    ]);
    estate.run(&["prove", "--all"]).assert(0, &["2 caught, 0 survived, 0 ineligible, 0 unviable"]);
    estate.run(&["impact", "task:press.jobs.bind"]).assert(0, &["shop/orders.py"]);
}

fn the_id_of_a_task_and_the_results_of_a_mapped_one_are_proved() {
    let dag = "\
from airflow import DAG
from airflow.decorators import task
from airflow.operators.empty import EmptyOperator

with DAG('nets'):
    EmptyOperator(task_id='moor')

    @task
    def cast(net):
        return {'depth': 9}

    @task.branch
    def choose(casts):
        print([one['depth'] for one in casts])
        return 'moor'

    choose(cast.expand(net=[1, 2]))
";
    let estate = Estate::new([("dags/nets.py", dag)]);
    estate.run(&["prove", "--all"]).assert(0, &["2 caught, 0 survived, 0 ineligible, 0 unviable"]);
}

fn a_second_consumer_that_a_bound_cuts_off_is_unknown() {
    let client = "\
import json
from kafka import KafkaConsumer, KafkaProducer

def announce():
    KafkaProducer().send('tides', json.dumps({'height': 2}))

def listen(topic, handle):
    for message in KafkaConsumer(topic, value_deserializer=json.loads):
        handle(message.value)

def serve(topic, handle):
    listen(topic, handle)
";
    let consumer = |key: &str, idle: usize| {
        let work = "    log.write(1)\n".repeat(idle);
        format!(
            "from bus.client import serve\ndef show(tide):\n    print(tide['{key}'])\ndef main(log):\n{work}    serve('tides', show)\n"
        )
    };
    let estate = Estate::new([
        ("bus/client.py", client.to_owned()),
        ("harbour/main.py", consumer("height", 0)),
        ("beach/main.py", consumer("depth", 100)),
    ]);
    let mut command = estate.command(BINARY, "");
    command.args(["check", "--format", "json", "--reads"]).env("SEAMCHECK_TEST_BOUNDS", "entry-steps=200");
    let reads = rows(&Run::of(&mut command).json(), "reads", &["path", "verdict"]);
    assert_eq!(reads, ["beach/main.py unknown", "harbour/main.py holds"]);
}
