const { Kafka } = require("kafkajs");
const { readers, write } = require("./payloads");

const kafka = new Kafka({});

exports.consume = async () => {
  const consumer = kafka.consumer({});
  await consumer.subscribe({ topic: "in" });
  await consumer.run({
    eachMessage: ({ message }) => {
      for (const read of Object.values(readers)) read(JSON.parse(message.value));
    },
  });
};

exports.produce = (flag, name) => kafka.producer().send({ topic: "out", messages: [{ value: write(flag, name) }] });
