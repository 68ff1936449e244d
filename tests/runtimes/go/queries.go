package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

type base struct {
	*sql.DB
	column string
}

type store struct {
	base
	pick func() string
}

func named(fail bool) (column string, err error) {
	if fail {
		return "c_never_failed", errors.New("no")
	}
	column = "c_named"
	return
}

func queries(db *sql.DB, flag bool) {
	column := "c_outer"
	if column := "c_never_shadow"; flag {
		_ = column
	}
	db.Query(from(column))

	if column, err := named(flag); err == nil {
		db.Query(from(column))
	}

	a, b := "c_left", "c_never_right"
	a, b = b, a
	db.Query(from(b))

	db.Exec(fmt.Sprintf("SELECT %[2]s, %[1]q FROM things LIMIT %[3]d", "c_quoted", "c_numbered", 1))
}

func built(db *sql.DB, flag bool) {
	var text strings.Builder
	text.WriteString("SELECT c_builder")
	for _, name := range list {
		fmt.Fprintf(&text, ", %s", name)
	}
	text.WriteString(" FROM things")
	db.Query(text.String())

	var tests []string
	tests = append(tests, "c_appended = 1")
	longer := append(tests, "c_never_longer = 1")
	_ = longer
	if flag {
		tests = append(tests, "c_optional = 2")
	}
	db.Query(from("id") + "\tWHERE " + strings.Join(tests, " AND "))
}

func chosen(db *sql.DB, flag bool) {
	columns := "id"
	switch {
	case flag:
		columns += ", c_fall"
		fallthrough
	default:
		columns += ", c_through"
	}
	add := func(name string) { columns += ", " + name }
	add("c_closure")
	db.Query(from(columns))

	for name, value := range map[string]string{"c_key": "c_value"} {
		db.Query(from(name + ", " + value))
	}

	s := &store{base: base{db, "c_promoted"}}
	if s.pick == nil {
		s.pick = func() string { return "c_picked" }
	}
	s.Query(from(s.pick()))
	s.load()
}
