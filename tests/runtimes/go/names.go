package main

import "fmt"

const start = "SELECT %s FROM " + table

const table = "things"

var list = []string{"c_first", "c_second"}

func from(columns string) string { return fmt.Sprintf(start, columns) }

func (b *base) load() { b.Query(from(b.column)) }
