"""JSON over Kafka."""

import json
import os

from kafka import KafkaConsumer, KafkaProducer

BROKERS = os.getenv("KAFKA_BROKERS", "localhost:9092")
ORDERS = os.getenv("ORDERS_TOPIC", "orders")


class Publisher:
    def __init__(self, topic):
        self.topic = topic
        self.producer = KafkaProducer(bootstrap_servers=BROKERS)

    def publish(self, event):
        self.producer.send(self.topic, json.dumps(event).encode())


def events(topic, group):
    for message in KafkaConsumer(topic, bootstrap_servers=BROKERS, group_id=group):
        yield json.loads(message.value)
