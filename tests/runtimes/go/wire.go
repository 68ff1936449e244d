package main

import (
	"context"

	"github.com/segmentio/kafka-go"
)

func consume(ctx context.Context) {
	message, _ := kafka.NewReader(kafka.ReaderConfig{Topic: "in"}).ReadMessage(ctx)
	for _, read := range readers {
		read(message.Value)
	}
}

func produce(ctx context.Context, note string) {
	writer := &kafka.Writer{Topic: "out"}
	writer.WriteMessages(ctx, kafka.Message{Value: write(note)})
}
