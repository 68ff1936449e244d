import json

import boto3
import redis
import requests
from celery import shared_task
from kafka import KafkaProducer


@shared_task(name="award")
def award(grant, why):
    print(grant["points"], redis.Redis().hgetall("cards")["to"], requests.get("http://shop/orders/1").json()["id"])
    KafkaProducer().send("refunds", json.dumps({"type": "full", "ok": True, "lines": [{"sku": 1}]}))
    KafkaProducer().send("refunds", json.dumps({"type": "void"}))
    for message in boto3.resource("sqs").Queue("audit").receive_messages():
        print(json.loads(json.loads(message.body)["Message"])["type"])
